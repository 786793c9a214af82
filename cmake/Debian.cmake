# What cpack needs to make a Debian package from a build folder.

# The default address is in a reserved domain. Whoever hands the package on sets their own.
set(CPACK_PACKAGE_CONTACT "The perfloom authors <nobody@perfloom.invalid>"
	CACHE STRING "The maintainer of the Debian package")

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "counters and profiles of threads, processes and GPU kernels")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
"perfloom counts and profiles every thread and process of a program, also on
a virtual machine with no hardware counters, or in a container that denies
perf_event. This package has the command, the C library with its header,
and a drop-in libpapi in a folder of its own.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# It is loaded with dlopen, so dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libpfm4)

# CPack's own list of libraries would offer the private libpapi to packages that want Debian's.
set(control ${PROJECT_BINARY_DIR}/debian)
file(WRITE ${control}/shlibs "libperfloom 0 perfloom (>= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/debian/Finish.cmake)

include(CPack)
