# The toolkit has all headers in one folder or two; conda-forge has them in three packages.
set(roots $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda /opt/cuda)
if(PERFLOOM_PEERS)
	foreach(package cuda-cupti-dev cuda-cudart-dev cuda-crt-dev_linux-64)
		file(GLOB target ${PERFLOOM_PEERS}/${package}/targets/*-linux)
		list(APPEND roots ${target})
	endforeach()
endif()
find_path(CUPTI_INCLUDE_DIR cupti_activity.h HINTS ${roots}
	PATH_SUFFIXES include extras/CUPTI/include)
find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${roots} PATH_SUFFIXES include)
find_path(CUDA_CRT_INCLUDE_DIR crt/host_defines.h HINTS ${roots} PATH_SUFFIXES include)
if(CMAKE_CROSSCOMPILING OR NOT (CUPTI_INCLUDE_DIR AND CUDA_INCLUDE_DIR AND CUDA_CRT_INCLUDE_DIR))
	message(STATUS "No CUDA agent: it needs the headers of CUPTI 12 or 13; set CUDA_HOME")
	return()
endif()
file(STRINGS ${CUDA_INCLUDE_DIR}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
if(cuda_version LESS 12000)
	message(STATUS "No CUDA agent: the headers in ${CUDA_INCLUDE_DIR} are older than CUDA 12")
	return()
endif()
find_library(CUPTI_LIBRARY cupti HINTS ${CUPTI_INCLUDE_DIR}/.. PATH_SUFFIXES lib64 lib)
get_filename_component(cupti_folder "${CUPTI_LIBRARY}" DIRECTORY)

# cupti_profiler_host.h is plain C, but for an include of <string> that it does not use.
file(CONFIGURE OUTPUT shim/string CONTENT "")
add_library(pl_cupti_headers INTERFACE)
target_include_directories(pl_cupti_headers SYSTEM INTERFACE ${CUPTI_INCLUDE_DIR}
	${CUDA_INCLUDE_DIR} ${CUDA_CRT_INCLUDE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/shim)

add_library(pl_cupti OBJECT library.c search.c)
pl_use_sources(pl_cupti)
target_link_libraries(pl_cupti PUBLIC pl_cupti_headers ${CMAKE_DL_LIBS})
target_compile_definitions(pl_cupti PRIVATE PL_CUPTI_FOLDER="${cupti_folder}")

pl_add_agent(cuda activity.c calls.c catalog.c devices.c inject.c pending.c rivals.c session.c
	sizes.c waits.c)
target_link_libraries(perfloom-cuda PRIVATE pl_cupti Threads::Threads)

if(NOT EXISTS ${CUPTI_INCLUDE_DIR}/cupti_range_profiler.h)
	message(STATUS "No hardware counters for CUDA: they need the headers of CUPTI 12.6 or later")
	target_compile_definitions(pl_cupti PUBLIC PL_NO_CUDA_COUNTERS)
	target_sources(perfloom-cuda PRIVATE no_counters.c)
	return()
endif()
target_sources(perfloom-cuda PRIVATE counters.c metrics.c)

add_executable(cuda-metrics metrics.c query.c ../../base/spelling.c)
pl_use_sources(cuda-metrics)
target_link_libraries(cuda-metrics PRIVATE pl_cupti)
set_target_properties(cuda-metrics PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PL_LIB_DIR}/perfloom)
pl_install(TARGETS cuda-metrics DESTINATION ${CMAKE_INSTALL_LIBDIR}/perfloom)
