# How everything is compiled, and where it goes.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
if(top_level)
	set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# A parent project's habits stop here. Version scripts choose what is exported, files have static
# names in common, the archive of libpapi is made from real objects, and agents are found by name.
set(CMAKE_C_VISIBILITY_PRESET default)
set(CMAKE_UNITY_BUILD OFF)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_DEBUG_POSTFIX "")

find_package(Threads REQUIRED)
# Before glibc 2.34 these are libraries of their own.
set(PL_LIBC_PARTS Threads::Threads ${CMAKE_DL_LIBS} rt)
if(PERFLOOM_COMMAND OR PERFLOOM_TESTS)
	find_package(PkgConfig REQUIRED)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wno-unused-parameter -Wno-main
	-Wno-missing-field-initializers $<$<C_COMPILER_ID:Clang>:-Wno-gnu>
	"$<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes;-Wstrict-prototypes;-fno-common>"
	$<$<BOOL:${PERFLOOM_WERROR}>:-Werror>)

# The build tree is laid out as an installation is, so that the same relative paths serve both.
set(PL_BIN_DIR ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(PL_LIB_DIR ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
file(RELATIVE_PATH PL_BIN_TO_LIB ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# In place of install(), so that a parent project installs only what it asks for.
function(pl_install)
	if(PERFLOOM_INSTALL)
		install(${ARGN})
	endif()
endfunction()

# Lists the C files of some folders. Of NAME_x86_64.c and NAME_aarch64.c it takes the target's.
function(pl_glob_sources variable)
	list(TRANSFORM ARGN APPEND /*.c OUTPUT_VARIABLE patterns)
	file(GLOB sources CONFIGURE_DEPENDS ${patterns})
	set(others x86_64 aarch64)
	list(REMOVE_ITEM others ${CMAKE_SYSTEM_PROCESSOR})
	list(FILTER sources EXCLUDE REGEX "_${others}\\.c$")
	set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# For the project's own headers. A target that users link keeps this private.
function(pl_use_sources target)
	target_include_directories(${target} PRIVATE
		${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
endfunction()

# Exports what the version script lists. The library stays loaded, since threads and signals can
# call into it at any time, and binds at load time, since a signal handler cannot do so safely.
function(pl_shared_library target map)
	pl_use_sources(${target})
	target_link_options(${target} PRIVATE
		LINKER:--version-script=${map},-z,nodelete,-z,now,-z,defs,-Bsymbolic-functions
		LINKER:--as-needed)
	set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${map})
endfunction()

# A library that the command has the measured program load.
function(pl_add_agent name)
	add_library(perfloom-${name} MODULE ${ARGN})
	pl_shared_library(perfloom-${name} ${CMAKE_CURRENT_SOURCE_DIR}/${name}.map)
	target_link_libraries(perfloom-${name} PRIVATE perfloom ${PL_LIBC_PARTS})
	set_target_properties(perfloom-${name} PROPERTIES
		LIBRARY_OUTPUT_DIRECTORY ${PL_LIB_DIR}/perfloom
		INSTALL_RPATH $ORIGIN/.. BUILD_WITH_INSTALL_RPATH ON)
	pl_install(TARGETS perfloom-${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/perfloom)
endfunction()
