add_library(papi_utils_common OBJECT common.c)
target_link_libraries(papi_utils_common PUBLIC papi73)

foreach(name avail command_line component_avail event_chooser native_avail version)
	add_executable(papi_${name} ${name}.c)
	target_link_libraries(papi_${name} PRIVATE papi_utils_common)
	set_target_properties(papi_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${papi_tree}/bin
		INSTALL_RPATH $ORIGIN/../lib BUILD_WITH_INSTALL_RPATH ON)
	pl_install(TARGETS papi_${name} DESTINATION ${papi_prefix}/bin)
endforeach()
