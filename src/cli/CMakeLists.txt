pkg_check_modules(command_deps REQUIRED IMPORTED_TARGET sqlite3 jansson)

find_library(IBERTY_LIBRARY iberty REQUIRED)

# The layers below the command, which tests link too.
file(GLOB layer_sources CONFIGURE_DEPENDS ../profile/*.c ../collect/*.c ../views/*.c)
add_library(pl_layers STATIC ${layer_sources})
target_link_libraries(pl_layers PUBLIC pl_core PkgConfig::command_deps ${IBERTY_LIBRARY} m)
target_compile_definitions(pl_layers PRIVATE PL_BIN_TO_LIB="${PL_BIN_TO_LIB}")

file(GLOB command_sources CONFIGURE_DEPENDS *.c)
add_executable(perfloom-command ${command_sources})
target_link_libraries(perfloom-command PRIVATE pl_layers)
set_target_properties(perfloom-command PROPERTIES
	OUTPUT_NAME perfloom RUNTIME_OUTPUT_DIRECTORY ${PL_BIN_DIR})
install(TARGETS perfloom-command)
