# inputs/TARGET holds the seeds of a target, and each input that has shown a fault.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
add_custom_target(fuzzers)

add_library(fuzz_support STATIC run.c)
target_link_libraries(fuzz_support PUBLIC pl_layers)
if(PERFLOOM_SANITIZE MATCHES fuzzer)
	target_link_options(fuzz_support PUBLIC -fsanitize=fuzzer)
else()
	target_sources(fuzz_support PRIVATE replay.c)
endif()

foreach(name channel events instructions names perf_records profile python rocprof_input)
	add_executable(fuzz_${name} ${name}.c)
	set_target_properties(fuzz_${name} PROPERTIES OUTPUT_NAME ${name})
	target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
	add_dependencies(fuzzers fuzz_${name})
	file(GLOB inputs CONFIGURE_DEPENDS inputs/${name}/*)
	add_test(NAME fuzz.${name} COMMAND fuzz_${name} ${inputs})
endforeach()

set(rocprof_sources options perf_habits perf_habits_table rocprof/input rocprof/jobs rocprof/plan rocprof/ranges
	rocprof/settings rocprof/text rocprof/yaml)
list(TRANSFORM rocprof_sources REPLACE .+ ${PROJECT_SOURCE_DIR}/src/cli/\\0.c)
target_sources(fuzz_rocprof_input PRIVATE ${rocprof_sources})
target_compile_definitions(fuzz_profile PRIVATE
	FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
add_dependencies(fuzz_channel perfloom-threads)
