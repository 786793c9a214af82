pkg_check_modules(command_deps REQUIRED IMPORTED_TARGET sqlite3 jansson yaml-0.1 libdw libelf liblzma zlib)

find_library(IBERTY_LIBRARY iberty REQUIRED)
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)

# The layers below the command, which tests link too.
set(layers preload instructions profile metrics unwind symbols inspect collect collect/follow collect/feeds
	collect/feeds/exact collect/feeds/gpu collect/feeds/reach collect/feeds/samples collect/feeds/waits views views/annotate views/diff
	views/gpu views/html views/stacks views/totals export export/rocprof)
list(TRANSFORM layers PREPEND ../)
pl_glob_sources(layer_sources ${layers})
add_library(pl_layers STATIC ${layer_sources})
target_link_libraries(pl_layers PUBLIC pl_core PkgConfig::command_deps ${IBERTY_LIBRARY} m)
target_compile_definitions(pl_layers PRIVATE PL_BIN_TO_LIB="${PL_BIN_TO_LIB}")
target_include_directories(pl_layers SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})

file(STRINGS ${IBERTY_INCLUDE_DIR}/demangle.h rust_demangler REGEX rust_demangle_callback)
if(NOT rust_demangler)
	message(STATUS "This libiberty is older than binutils 2.34: Rust's names will read as C++'s")
	target_compile_definitions(pl_layers PRIVATE PL_NO_RUST_DEMANGLER)
endif()

# The names of the system calls, from the headers of the kernel that the build is for.
separate_arguments(flags UNIX_COMMAND "${CMAKE_C_FLAGS}")
execute_process(COMMAND ${CMAKE_C_COMPILER} ${flags} -E -dM ${PROJECT_SOURCE_DIR}/src/base/compat.h
	OUTPUT_VARIABLE macros COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "define __NR_[a-z0-9_]+ " system_calls "${macros}")
list(FILTER system_calls EXCLUDE REGEX "__NR_(syscalls|arch_specific_syscall) ")
list(SORT system_calls)
list(TRANSFORM system_calls REPLACE "define __NR_(.*) " "[__NR_\\1] = \"\\1\",\n")
string(JOIN "" system_calls ${system_calls})
file(GENERATE OUTPUT generated/system_calls.inc CONTENT "${system_calls}")
target_include_directories(pl_layers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

file(GLOB_RECURSE page_files CONFIGURE_DEPENDS ../views/html/page/*)
set(embed_page ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake)
add_custom_command(OUTPUT html_page.c DEPENDS ${page_files} ${embed_page} VERBATIM
	COMMAND ${CMAKE_COMMAND} -DPAGE=${PROJECT_SOURCE_DIR}/src/views/html/page/page.html
		-DOUTPUT=html_page.c -P ${embed_page})
target_sources(pl_layers PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/html_page.c)

pkg_check_modules(pprof_deps REQUIRED IMPORTED_TARGET libprotobuf-c zlib)
# protobuf-c 1.5.1 and later may come with the plugin alone.
find_program(PROTOC_C NAMES protoc-c protoc NAMES_PER_DIR REQUIRED)
if(NOT PROTOC_C MATCHES "protoc-c$")
	find_program(PROTOC_GEN_C protoc-gen-c REQUIRED)
	set(plugin --plugin=${PROTOC_GEN_C})
endif()
set(pprof_dir ${CMAKE_CURRENT_BINARY_DIR}/pprof)
file(MAKE_DIRECTORY ${pprof_dir})
add_custom_command(OUTPUT ${pprof_dir}/pprof.pb-c.c ${pprof_dir}/pprof.pb-c.h
	COMMAND ${PROTOC_C} ${plugin} --c_out=${pprof_dir} pprof.proto
	DEPENDS ../export/pprof.proto WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/src/export VERBATIM)
target_sources(pl_layers PRIVATE ${pprof_dir}/pprof.pb-c.c)
target_include_directories(pl_layers SYSTEM PRIVATE ${pprof_dir})
target_link_libraries(pl_layers PUBLIC PkgConfig::pprof_deps)

file(GLOB command_sources CONFIGURE_DEPENDS *.c rocprof/*.c)
add_executable(perfloom-command ${command_sources})
add_executable(perfloom::command ALIAS perfloom-command)
target_link_libraries(perfloom-command PRIVATE pl_layers)
set_target_properties(perfloom-command PROPERTIES
	OUTPUT_NAME perfloom RUNTIME_OUTPUT_DIRECTORY ${PL_BIN_DIR})
pl_install(TARGETS perfloom-command)
