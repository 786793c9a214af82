# The drop-in libpapi. It has a prefix of its own, so that it never overwrites a system's PAPI.
set(papi_prefix ${CMAKE_INSTALL_LIBDIR}/perfloom/papi)
set(papi_tree ${PROJECT_BINARY_DIR}/${papi_prefix})

pl_glob_sources(papi_sources core hl fortran hardware components)
file(GLOB papi_headers CONFIGURE_DEPENDS include/*.h)

file(MAKE_DIRECTORY ${papi_tree}/include)
foreach(header ${papi_headers})
	configure_file(${header} ${papi_tree}/include/ COPYONLY)
endforeach()
configure_file(papi.pc.in ${papi_tree}/lib/pkgconfig/papi.pc @ONLY)
pl_install(FILES ${papi_headers} DESTINATION ${papi_prefix}/include)
pl_install(FILES ${papi_tree}/lib/pkgconfig/papi.pc DESTINATION ${papi_prefix}/lib/pkgconfig)

# Each soname has layouts and constants of its own, so each needs a build of its own.
foreach(minor 0 1 2 3)
	set(target papi7${minor})
	add_library(${target}_objects OBJECT ${papi_sources})
	pl_use_sources(${target}_objects)
	target_include_directories(${target}_objects PRIVATE include)
	target_compile_definitions(${target}_objects PRIVATE PERFLOOM_PAPI_ABI=7${minor})
	target_compile_options(${target}_objects PRIVATE -fno-semantic-interposition)

	add_library(${target} SHARED $<TARGET_OBJECTS:${target}_objects>)
	pl_shared_library(${target} ${CMAKE_CURRENT_SOURCE_DIR}/libpapi.map)
	target_link_libraries(${target} PRIVATE perfloom Threads::Threads ${CMAKE_DL_LIBS})
	target_include_directories(${target} INTERFACE include)
	target_compile_definitions(${target} INTERFACE PERFLOOM_PAPI_ABI=7${minor})
	# With SOVERSION instead of a suffix, all four would claim the link libpapi.so.
	set_target_properties(${target} PROPERTIES
		OUTPUT_NAME papi SUFFIX .so.7.${minor} LIBRARY_OUTPUT_DIRECTORY ${papi_tree}/lib
		INSTALL_RPATH $ORIGIN/../../.. BUILD_WITH_INSTALL_RPATH ON)
	pl_install(TARGETS ${target} DESTINATION ${papi_prefix}/lib)
endforeach()

# One analysis of the sources is enough for clang-tidy.
set_target_properties(papi70_objects papi71_objects papi72_objects
	PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

file(CREATE_LINK libpapi.so.7.3 ${papi_tree}/lib/libpapi.so SYMBOLIC)
pl_install(FILES ${papi_tree}/lib/libpapi.so DESTINATION ${papi_prefix}/lib)

# The archive holds one object. A linker takes only the members that a program refers to, which
# would leave out constructors; and only within one object can the internal names be made local.
set(parts $<TARGET_OBJECTS:papi73_objects> $<TARGET_OBJECTS:pl_objects>)
add_custom_command(OUTPUT libpapi.o
	COMMAND ${CMAKE_C_COMPILER} -r -nostdlib -o libpapi.o ${parts}
	COMMAND ${CMAKE_OBJCOPY} --wildcard -G PAPI_* -G PAPIF_* -G papif_* -G perfloom_* libpapi.o
	DEPENDS papi73_objects pl_objects ${parts}
	COMMAND_EXPAND_LISTS VERBATIM)
add_library(papi_static STATIC ${CMAKE_CURRENT_BINARY_DIR}/libpapi.o)
target_link_libraries(papi_static INTERFACE ${PL_LIBC_PARTS})
target_include_directories(papi_static INTERFACE include)
set_target_properties(papi_static PROPERTIES
	OUTPUT_NAME papi LINKER_LANGUAGE C ARCHIVE_OUTPUT_DIRECTORY ${papi_tree}/lib)
pl_install(TARGETS papi_static DESTINATION ${papi_prefix}/lib)

set(fortran_headers fpapi.h f77papi.h f90papi.h)
list(TRANSFORM fortran_headers PREPEND ${papi_tree}/include/)
add_custom_command(OUTPUT ${fortran_headers}
	COMMAND ${CMAKE_COMMAND} -DCOMPILER=${CMAKE_C_COMPILER} -DSYSROOT=${CMAKE_SYSROOT}
		-DHEADER=${CMAKE_CURRENT_SOURCE_DIR}/include/papi.h -DOUTPUT=${papi_tree}/include
		-P ${CMAKE_CURRENT_SOURCE_DIR}/fortran/Headers.cmake
	DEPENDS fortran/Headers.cmake ${papi_headers} VERBATIM)
add_custom_target(papi_fortran_headers ALL DEPENDS ${fortran_headers})
pl_install(FILES ${fortran_headers} DESTINATION ${papi_prefix}/include)

add_subdirectory(utils)
