# What lets pkg-config and find_package() find an installation, wherever it has been moved.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/perfloom)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/perfloom-config-version.cmake
	COMPATIBILITY AnyNewerVersion)
install(EXPORT perfloom NAMESPACE perfloom:: FILE perfloom-config.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/perfloom-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH PL_LIB_TO_INCLUDE ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/perfloom.pc.in ${PROJECT_BINARY_DIR}/perfloom.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/perfloom.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES include/perfloom.h TYPE INCLUDE)
