# What tests the CUDA agent with no GPU. test-gpu builds the rest, where there is one.
if(NOT TARGET cuda-metrics OR NOT CUPTI_LIBRARY)
	return()
endif()
# From 13.2, not even CUPTI's parser works without a real driver.
file(STRINGS ${CUPTI_INCLUDE_DIR}/cupti_activity.h needs_driver REGEX cuptiActivityGetStructSize)
if(needs_driver)
	return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cuda)

add_library(cuda_stand_in SHARED stand_in_driver.c)
target_link_libraries(cuda_stand_in PUBLIC pl_cupti_headers Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

# The real CUPTI is a dependency, so that dlsym() finds there whatever the stand-in leaves out.
add_library(cupti-stand-in SHARED stand_in_cupti.c stand_in_profiler.c)
target_link_libraries(cupti-stand-in PUBLIC cuda_stand_in -Wl,--no-as-needed ${CUPTI_LIBRARY})

add_library(cuda_client MODULE stand_in_client.c)
target_link_libraries(cuda_client PRIVATE cupti-stand-in)

add_executable(cuda_user stand_in_user.c)
target_link_libraries(cuda_user PRIVATE cuda_stand_in perfloom)

add_executable(cuda_steps stand_in_steps.c)
target_link_libraries(cuda_steps PRIVATE cuda_stand_in)

add_executable(cuda_collect collect.c)
target_link_libraries(cuda_collect PRIVATE pl_core)
