set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
link_libraries(perfloom::perfloom Threads::Threads m)

add_executable(counters counters.c)
add_executable(pipeline pipeline.c)
add_executable(sort sort.c)

if(CMAKE_CXX_COMPILER_LOADED)
	add_executable(layers layers.cpp)
endif()

if(OpenCL_FOUND)
	add_executable(galaxy galaxy.c)
	target_link_libraries(galaxy PRIVATE OpenCL::OpenCL)
endif()
