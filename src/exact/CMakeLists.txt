# The Valgrind tool: a static program with no libc, linked with Valgrind's core at its fixed address.
pkg_check_modules(VALGRIND QUIET valgrind)
find_file(VALGRIND_PRELOAD vgpreload_core-amd64-linux.so
	PATHS ${VALGRIND_PREFIX}/libexec/valgrind ${VALGRIND_LIBDIR}/valgrind)
if(NOT VALGRIND_FOUND OR NOT VALGRIND_PRELOAD OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
	message(STATUS "No Valgrind for x86-64: perfloom will lack --exact")
	return()
endif()
pkg_get_variable(load_address valgrind valt_load_address)
find_library(VALGRIND_GCC_SUPPORT gcc-sup-amd64-linux PATHS ${VALGRIND_LIBRARY_DIRS})

set(tool_dir perfloom/valgrind)
add_executable(perfloom-exact caches.c calls.c classify.c code.c emit.c functions.c instrument.c libc.c log.c
	records.c tallies.c tool.c ../base/map.c ../base/vec.c)
pl_use_sources(perfloom-exact)
target_include_directories(perfloom-exact SYSTEM PRIVATE ${VALGRIND_INCLUDE_DIRS})
target_compile_definitions(perfloom-exact PRIVATE
	VGA_amd64=1 VGO_linux=1 VGP_amd64_linux=1 VGPV_amd64_linux_vanilla=1)
target_compile_options(perfloom-exact PRIVATE
	-fno-stack-protector -fno-strict-aliasing -U_FORTIFY_SOURCE)
target_link_options(perfloom-exact PRIVATE -static -no-pie -nostdlib
	LINKER:-u,_start,--build-id=none,-Ttext-segment=${load_address})
target_link_libraries(perfloom-exact PRIVATE ${VALGRIND_LDFLAGS}
	$<$<BOOL:${VALGRIND_GCC_SUPPORT}>:${VALGRIND_GCC_SUPPORT}>)
set_target_properties(perfloom-exact PROPERTIES OUTPUT_NAME perfloom-amd64-linux
	POSITION_INDEPENDENT_CODE OFF RUNTIME_OUTPUT_DIRECTORY ${PL_LIB_DIR}/${tool_dir}
	INSTALL_RPATH "" INSTALL_RPATH_USE_LINK_PATH OFF)

# Valgrind looks for its own library beside the tool.
set(preload ${PL_LIB_DIR}/${tool_dir}/vgpreload_core-amd64-linux.so)
file(MAKE_DIRECTORY ${PL_LIB_DIR}/${tool_dir})
file(CREATE_LINK ${VALGRIND_PRELOAD} ${preload} SYMBOLIC)
pl_install(TARGETS perfloom-exact DESTINATION ${CMAKE_INSTALL_LIBDIR}/${tool_dir})
pl_install(FILES ${preload} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${tool_dir})
