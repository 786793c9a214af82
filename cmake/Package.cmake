# What lets pkg-config and find_package() find an installation, wherever it has been moved, and the
# files that need no building.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/perfloom)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/perfloom-config-version.cmake
	COMPATIBILITY AnyNewerVersion)
pl_install(EXPORT perfloom NAMESPACE perfloom:: FILE perfloom-config.cmake DESTINATION ${package_dir})
pl_install(FILES ${PROJECT_BINARY_DIR}/perfloom-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH PL_LIB_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/perfloom.pc.in ${PROJECT_BINARY_DIR}/perfloom.pc @ONLY)
pl_install(FILES ${PROJECT_BINARY_DIR}/perfloom.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

pl_install(FILES include/perfloom.h include/perfloom.f90 TYPE INCLUDE)
pl_install(FILES man/libperfloom.3 DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
pl_install(FILES packaging/copyright DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/perfloom)
if(PERFLOOM_COMMAND)
	pl_install(FILES man/perfloom.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
	pl_install(FILES packaging/completion.bash RENAME perfloom
		DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/bash-completion/completions)
endif()
