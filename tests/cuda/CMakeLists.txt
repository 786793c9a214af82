# What tests the CUDA agent with no GPU. test-gpu builds the rest, where there is one.
if(NOT TARGET perfloom-cuda OR NOT CUPTI_LIBRARY)
	return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)

# The real CUPTI is a dependency, so that dlsym() finds there whatever the stand-in leaves out.
add_library(cuda_stand_in SHARED stand_in_driver.c stand_in_profiler.c)
target_link_libraries(cuda_stand_in PUBLIC pl_cupti_headers Threads::Threads
	PRIVATE -Wl,--no-as-needed ${CUPTI_LIBRARY} ${CMAKE_DL_LIBS})
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
	LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cuda)

add_executable(cuda_user stand_in_user.c)
target_link_libraries(cuda_user PRIVATE cuda_stand_in perfloom)

add_executable(cuda_collect collect.c)
target_link_libraries(cuda_collect PRIVATE pl_core)
