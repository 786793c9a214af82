set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
link_libraries(perfloom::perfloom Threads::Threads)

foreach(name cputime guest_read regions spin)
	add_executable(bench-${name} ${name}.c)
	set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()
