# Every C file here is a test program: NAME.c becomes the test lib.NAME.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(pl_test_support STATIC ${support_sources})
target_include_directories(pl_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(pl_test_support PUBLIC pl_core PkgConfig::CMOCKA)

file(GLOB test_sources CONFIGURE_DEPENDS *.c)
# These test parts of the command.
if(NOT PERFLOOM_COMMAND)
	list(FILTER test_sources EXCLUDE REGEX "/(demangle|metrics|rocprof|timeline|way_out|yield_search).c$")
endif()
foreach(source ${test_sources})
	get_filename_component(name ${source} NAME_WE)
	add_executable(lib_${name} ${source})
	target_link_libraries(lib_${name} PRIVATE pl_test_support)
	add_test(NAME lib.${name} COMMAND lib_${name})
	set_tests_properties(lib.${name} PROPERTIES LABELS lib SKIP_RETURN_CODE 77 TIMEOUT 300)
	if(name MATCHES "^pmu_")
		set_property(TEST lib.${name} APPEND PROPERTY LABELS pmu)
	endif()
endforeach()

target_link_options(lib_hybrid PRIVATE LINKER:--wrap=pl_perf_syscall)
target_link_options(lib_server_events PRIVATE LINKER:--wrap=pl_perf_syscall)
target_link_options(lib_inherit PRIVATE LINKER:--wrap=pl_perf_syscall)

# conda-forge's PAPI comes with a libpfm4 that knows newer CPUs than Debian's.
if(EXISTS ${PERFLOOM_PEERS}/papi/lib/libpfm.so.4)
	add_test(NAME lib.presets_newer_libpfm COMMAND lib_presets)
	set_tests_properties(lib.presets_newer_libpfm PROPERTIES LABELS lib
		ENVIRONMENT LD_LIBRARY_PATH=${PERFLOOM_PEERS}/papi/lib)
endif()

if(PERFLOOM_COMMAND)
	target_link_libraries(lib_demangle PRIVATE pl_layers)
	target_link_libraries(lib_metrics PRIVATE pl_layers)
	target_link_options(lib_metrics PRIVATE LINKER:--wrap=pl_perf_syscall)
	target_link_libraries(lib_rocprof PRIVATE pl_layers)
	target_link_libraries(lib_timeline PRIVATE pl_layers)
	target_link_libraries(lib_way_out PRIVATE pl_layers ${CMAKE_DL_LIBS})
	target_link_libraries(lib_yield_search PRIVATE pl_layers)
	target_link_options(lib_yield_search PRIVATE LINKER:-z,lazy)
	set(agent_objects $<TARGET_OBJECTS:perfloom-threads>)
else()
	set(not_built --not-built agents)
endif()
# The check fails if a file for signal handlers is in a target that is missing here.
add_test(NAME lib.signal_safety COMMAND ${PROJECT_SOURCE_DIR}/tests/tools/check-signal-safety
	${not_built} ${CMAKE_NM} ${PROJECT_SOURCE_DIR}/src
	$<TARGET_OBJECTS:pl_objects> $<TARGET_OBJECTS:papi73_objects> ${agent_objects}
	COMMAND_EXPAND_LISTS)
set_tests_properties(lib.signal_safety PROPERTIES LABELS lib)
