cmake_minimum_required(VERSION 3.20)

file(STRINGS include/perfloom.h version_lines REGEX "^#define PERFLOOM_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts . version)
project(perfloom VERSION ${version} LANGUAGES C
	DESCRIPTION "Counters and profiles of programs with many threads and processes")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" top_level)
option(PERFLOOM_COMMAND "Build the perfloom command, beside the libraries" ON)
option(PERFLOOM_EXAMPLES "Build the examples" OFF)
option(PERFLOOM_TESTS "Build the tests, examples and benchmarks" OFF)
option(PERFLOOM_WERROR "Make warnings errors" ${top_level})
set(PERFLOOM_SANITIZE "" CACHE STRING "Sanitizers for the command and the library's tests")
if(top_level AND NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Settings.cmake)

add_subdirectory(src)
include(cmake/Package.cmake)

if(PERFLOOM_EXAMPLES OR PERFLOOM_TESTS)
	add_subdirectory(examples)
endif()
if(PERFLOOM_TESTS)
	add_subdirectory(bench)
	enable_testing()
	add_subdirectory(tests)
endif()
