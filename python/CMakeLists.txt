# pip builds the package, through setup.py. This target holds its C code to the project's warnings,
# and tells clang-tidy how it is compiled.
if(CMAKE_CROSSCOMPILING OR NOT PERFLOOM_WIDE_TESTS)
	return()
endif()
find_package(Python3 COMPONENTS Interpreter Development.Module)
if(Python3_Development.Module_FOUND)
	pl_glob_sources(sources extension)
	add_library(pl_python_extension OBJECT ${sources})
	pl_use_sources(pl_python_extension)
	target_link_libraries(pl_python_extension PRIVATE Python3::Module)
endif()
