# Programs for PAPI's simple calls. They ask for libpapi.so.7.0, so Debian's PAPI can run them too,
# and they have no run path: the tests choose the library.
foreach(name papi_info papi_regions papi_simple)
	add_executable(${name} ${name}.c)
	target_link_libraries(${name} PRIVATE papi70 ${CMAKE_DL_LIBS})
	target_link_options(${name} PRIVATE LINKER:-rpath-link,${PL_LIB_DIR})
	set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
endforeach()
