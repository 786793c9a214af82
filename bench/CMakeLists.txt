set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

if(PERFLOOM_COMMAND)
	add_executable(bench-day day.c)
	target_link_libraries(bench-day PRIVATE pl_layers)
	set_target_properties(bench-day PROPERTIES OUTPUT_NAME day)
endif()

add_executable(bench-starts starts.c)
target_link_libraries(bench-starts PRIVATE Threads::Threads)
set_target_properties(bench-starts PROPERTIES OUTPUT_NAME starts)

link_libraries(perfloom::perfloom Threads::Threads)

foreach(name cputime guest_read regions spans spin stolen)
	add_executable(bench-${name} ${name}.c)
	set_target_properties(bench-${name} PROPERTIES OUTPUT_NAME ${name})
endforeach()

# The same spin, for Python to call.
add_library(bench-stolen-module MODULE stolen.c)
set_target_properties(bench-stolen-module PROPERTIES
	OUTPUT_NAME stolen PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# Its run path yields to LD_LIBRARY_PATH, which is how the peer is chosen.
add_executable(bench-papi papi.c)
target_link_libraries(bench-papi PRIVATE papi72)
pl_use_sources(bench-papi)
target_link_options(bench-papi PRIVATE LINKER:--enable-new-dtags)
set_target_properties(bench-papi PROPERTIES OUTPUT_NAME papi)

if(OpenCL_FOUND)
	add_executable(bench-opencl opencl.c)
	target_link_libraries(bench-opencl PRIVATE OpenCL::OpenCL)
	set_target_properties(bench-opencl PROPERTIES OUTPUT_NAME opencl)
endif()
