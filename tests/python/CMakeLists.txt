# The tests build layout.c and host.c themselves, against each version. This is for the linters.
find_package(Python3 COMPONENTS Development)
if(Python3_Development_FOUND AND PERFLOOM_WIDE_TESTS)
	add_library(python_checks OBJECT layout.c host.c)
	pl_use_sources(python_checks)
	target_include_directories(python_checks SYSTEM PRIVATE ${Python3_INCLUDE_DIRS})
endif()

# Each version loads this, to compare it with its own lines and names.
set(source ${PROJECT_SOURCE_DIR}/src)
add_library(python_tables MODULE ${source}/symbols/python_name.c
	${source}/base/file_bytes.c $<TARGET_OBJECTS:pl_objects>)
pl_use_sources(python_tables)
target_link_libraries(python_tables PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(python_tables PROPERTIES
	PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
