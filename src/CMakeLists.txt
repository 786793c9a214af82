# libperfloom: all that runs inside a measured program.
find_path(PFM_INCLUDE_DIR perfmon/pfmlib_perf_event.h REQUIRED)

pl_glob_sources(library_sources base events counters counters/sources channel regions python gpu)
file(GLOB collector_side channel/reader*.c base/file_bytes.c base/progress.c base/scratch.c)
list(REMOVE_ITEM library_sources ${collector_side}
	${CMAKE_CURRENT_SOURCE_DIR}/events/without_libpfm.c)

function(add_library_objects target)
	add_library(${target} OBJECT ${library_sources})
	pl_use_sources(${target})
	target_include_directories(${target} SYSTEM PRIVATE ${PFM_INCLUDE_DIR})
	target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

add_library_objects(pl_objects)
add_library(perfloom SHARED $<TARGET_OBJECTS:pl_objects>)
add_library(perfloom::perfloom ALIAS perfloom)
pl_shared_library(perfloom ${CMAKE_CURRENT_SOURCE_DIR}/libperfloom.map)
target_link_libraries(perfloom PRIVATE ${PL_LIBC_PARTS})
target_include_directories(perfloom PUBLIC
	$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
	$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(perfloom PROPERTIES
	VERSION ${PROJECT_VERSION} SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PL_LIB_DIR})
pl_install(TARGETS perfloom EXPORT perfloom)

# The same code for the command and for tests, with its internals in reach. Only this copy gets
# sanitizers: the shared one is loaded into programs that have no runtime for them.
add_library(pl_core STATIC ${collector_side})
target_include_directories(pl_core PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(pl_core PUBLIC ${PL_LIBC_PARTS})
if(PERFLOOM_SANITIZE)
	set(sanitize -fsanitize=${PERFLOOM_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
	add_library_objects(pl_checked_objects)
	target_compile_options(pl_checked_objects PRIVATE ${sanitize})
	target_compile_options(pl_core PUBLIC ${sanitize})
	target_link_options(pl_core PUBLIC ${sanitize})
	target_sources(pl_core PRIVATE $<TARGET_OBJECTS:pl_checked_objects>)
else()
	target_sources(pl_core PRIVATE $<TARGET_OBJECTS:pl_objects>)
endif()

add_subdirectory(papi)

if(PERFLOOM_COMMAND)
	add_subdirectory(agents)
	add_subdirectory(cli)
	add_subdirectory(sentry)
	if(PERFLOOM_EXACT)
		add_subdirectory(exact)
	endif()
endif()

if(PERFLOOM_LIBPFM_ARCHIVE)
	include(${PROJECT_SOURCE_DIR}/cmake/PrivateLibpfm.cmake)
endif()
