# The programs that the end-to-end tests and the benchmarks measure.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
link_libraries(${PL_LIBC_PARTS})

foreach(name deep_split deny_perf loops oddities roamer swarm workers)
	add_executable(${name} ${name}.c)
endforeach()

foreach(name touchy sandboxed)
	add_executable(${name} ${name}.c)
	target_link_options(${name} PRIVATE LINKER:-z,now) # lazy binding takes kilobytes of stack
endforeach()

add_executable(workers_static workers.c)
target_link_options(workers_static PRIVATE -static)
add_library(late_work SHARED handovers.c)
target_compile_definitions(late_work PRIVATE LIBRARY)
set_target_properties(late_work PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_executable(handovers handovers.c)
target_link_libraries(handovers PRIVATE late_work)
add_executable(loops_static loops.c)
target_link_options(loops_static PRIVATE -static)

add_executable(waits waits.c)
target_link_libraries(waits PRIVATE perfloom)
foreach(name waits_static waits_unoptimised)
	add_executable(${name} waits.c)
	target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
	target_compile_definitions(${name} PRIVATE PERFLOOM_DISABLE)
endforeach()
target_link_options(waits_static PRIVATE -static)
target_compile_options(waits_unoptimised PRIVATE -O0)

add_executable(marks marks.c)
target_link_libraries(marks PRIVATE perfloom)

add_library(roctx64 SHARED roctx_stand_in.c)
target_link_options(roctx64 PRIVATE
	LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/roctx_stand_in.map)
set_target_properties(roctx64 PROPERTIES
	SOVERSION 4 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_executable(roctx_user roctx_user.c)
target_link_libraries(roctx_user PRIVATE roctx64)

find_path(NVTX_INCLUDE_DIR nvtx3/nvtx3.hpp PATHS /usr/local/cuda/include
	${PERFLOOM_PEERS}/cuda-nvtx-dev/targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
if(NVTX_INCLUDE_DIR AND CMAKE_CXX_COMPILER_LOADED)
	add_executable(nvtx_user nvtx_user.cpp)
	target_include_directories(nvtx_user SYSTEM PRIVATE ${NVTX_INCLUDE_DIR})
	target_link_libraries(nvtx_user PRIVATE ${CMAKE_DL_LIBS})
endif()
foreach(name papi_energy papi_errors papi_life papi_overflow)
	add_executable(${name} ${name}.c)
	target_link_libraries(${name} PRIVATE papi73)
endforeach()
include(papi.cmake)

add_executable(encodings encodings.c)
target_link_libraries(encodings PRIVATE pl_core)

add_executable(preset_terms preset_terms.c)
target_link_libraries(preset_terms PRIVATE pl_core)

if(TARGET perfloom-opencl AND OpenCL_FOUND)
	foreach(name opencl_cases opencl_copies opencl_idle opencl_launches)
		add_executable(${name} ${name}.c)
		target_link_libraries(${name} PRIVATE OpenCL::OpenCL)
	endforeach()
	target_link_libraries(opencl_cases PRIVATE perfloom)
	add_executable(opencl_marked opencl_marked.c)
	target_link_libraries(opencl_marked PRIVATE OpenCL::OpenCL roctx64)
	add_library(opencl_layer MODULE opencl_layer.c)
	add_library(opencl_loader MODULE opencl_loader.c)
	target_link_libraries(opencl_loader PRIVATE ${CMAKE_DL_LIBS})
	set_target_properties(opencl_layer opencl_loader PROPERTIES
		LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()

foreach(name shares split)
	add_executable(${name} ${name}.c)
	target_link_libraries(${name} PRIVATE perfloom)
endforeach()
if(CMAKE_CXX_COMPILER_LOADED)
	add_executable(sampled sampled.cpp)
	target_link_libraries(sampled PRIVATE ${CMAKE_DL_LIBS})
endif()
include(unwind.cmake)

if(TARGET perfloom-exact)
	add_executable(known_counts known_counts.c)
	add_executable(sort_example ${PROJECT_SOURCE_DIR}/examples/sort.c)
	target_link_libraries(known_counts PRIVATE perfloom)
	target_link_options(known_counts PRIVATE LINKER:-z,now) # lazy binding would be counted
	target_link_libraries(sort_example PRIVATE perfloom)
endif()

find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
	add_executable(teams teams.c)
	target_link_libraries(teams PRIVATE OpenMP::OpenMP_C perfloom)
endif()

add_executable(stress stress.c)
if(PERFLOOM_SANITIZE)
	target_link_libraries(stress PRIVATE pl_core)
else()
	target_link_libraries(stress PRIVATE perfloom ${CMAKE_DL_LIBS})
endif()

add_executable(patient patient.c)
target_link_libraries(patient PRIVATE perfloom)
add_library(failing_malloc MODULE failing_malloc.c)
add_library(many_cpus MODULE many_cpus.c)
set_target_properties(failing_malloc many_cpus PROPERTIES
	PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

pkg_check_modules(OPEN_MPI QUIET IMPORTED_TARGET ompi-c)
if(OPEN_MPI_FOUND AND NOT CMAKE_CROSSCOMPILING)
	add_executable(mpi_ranks mpi_ranks.c)
	target_link_libraries(mpi_ranks PRIVATE perfloom PkgConfig::OPEN_MPI)
	add_executable(straggler straggler.c)
	target_link_libraries(straggler PRIVATE PkgConfig::OPEN_MPI)
endif()
