# The Valgrind tool: a static program with no libc, linked with Valgrind's core at its fixed address.
# It needs nothing else of Valgrind at run time.
pkg_check_modules(VALGRIND QUIET valgrind)
if(NOT VALGRIND_FOUND OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
	message(STATUS "No Valgrind for x86-64: perfloom will lack --exact")
	return()
endif()
pkg_get_variable(load_address valgrind valt_load_address)
find_library(VALGRIND_GCC_SUPPORT gcc-sup-amd64-linux PATHS ${VALGRIND_LIBRARY_DIRS})

set(tool_dir perfloom/valgrind)
add_executable(perfloom-exact caches.c calls.c classify.c code.c emit.c functions.c instrument.c libc.c log.c
	others.c records.c owners.c prune.c tallies.c totals.c tool.c ../base/map.c ../base/vec.c)
pl_glob_sources(launcher launcher)
target_sources(perfloom-exact PRIVATE ${launcher})
pl_use_sources(perfloom-exact)
target_include_directories(perfloom-exact SYSTEM PRIVATE ${VALGRIND_INCLUDE_DIRS})
target_compile_definitions(perfloom-exact PRIVATE
	VGA_amd64=1 VGO_linux=1 VGP_amd64_linux=1 VGPV_amd64_linux_vanilla=1)
target_compile_options(perfloom-exact PRIVATE
	-fno-stack-protector -fno-strict-aliasing -U_FORTIFY_SOURCE)
target_link_options(perfloom-exact PRIVATE -static -no-pie -nostdlib
	LINKER:-e,launcher_entry,--build-id=none,-Ttext-segment=${load_address}
	LINKER:--wrap=vgPlain_di_notify_mmap,--wrap=vgPlain_pp_ExeContext,--wrap=vgPlain_umsg,--wrap=sanityCheckIRSB)
target_link_libraries(perfloom-exact PRIVATE ${VALGRIND_LDFLAGS}
	$<$<BOOL:${VALGRIND_GCC_SUPPORT}>:${VALGRIND_GCC_SUPPORT}>)
set_target_properties(perfloom-exact PROPERTIES OUTPUT_NAME perfloom-amd64-linux
	POSITION_INDEPENDENT_CODE OFF RUNTIME_OUTPUT_DIRECTORY ${PL_LIB_DIR}/${tool_dir}
	INSTALL_RPATH "" INSTALL_RPATH_USE_LINK_PATH OFF)
pl_install(TARGETS perfloom-exact DESTINATION ${CMAKE_INSTALL_LIBDIR}/${tool_dir})
