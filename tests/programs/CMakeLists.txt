# The programs that the end-to-end tests and the benchmarks measure.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
link_libraries(Threads::Threads)

foreach(name deny_perf loops oddities swarm workers)
	add_executable(${name} ${name}.c)
endforeach()

add_executable(workers_static workers.c)
target_link_options(workers_static PRIVATE -static)
