# A libpfm4 that comes with the installation. It has a name of its own, so that a program which asks
# for libpfm.so.4 never gets it.

file(CONFIGURE OUTPUT libpfm/empty.c CONTENT "")
add_library(perfloom-pfm MODULE ${CMAKE_CURRENT_BINARY_DIR}/libpfm/empty.c)
target_link_libraries(perfloom-pfm PRIVATE
	-Wl,-Bsymbolic,--whole-archive ${PERFLOOM_LIBPFM_ARCHIVE} -Wl,--no-whole-archive)
set_target_properties(perfloom-pfm PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PL_LIB_DIR}/perfloom)
pl_install(TARGETS perfloom-pfm DESTINATION ${CMAKE_INSTALL_LIBDIR}/perfloom)

# Tells events/native.c, as it is linked into the target, the way from there.
function(pl_lead_to_libpfm target way_to_lib)
	set(source ${CMAKE_CURRENT_BINARY_DIR}/libpfm/${target}.c)
	file(CONFIGURE OUTPUT ${source} CONTENT
		"const char pl_private_libpfm[] = \"$ORIGIN/${way_to_lib}/perfloom/libperfloom-pfm.so\";\n")
	target_sources(${target} PRIVATE ${source})
endfunction()

pl_lead_to_libpfm(perfloom .)
if(PERFLOOM_COMMAND)
	pl_lead_to_libpfm(perfloom-command ${PL_BIN_TO_LIB})
endif()
