# cpack runs this on the staged files, to add what Debian's policy asks for beyond an installation.

set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${share}/doc/perfloom/changelog
	"perfloom (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
	"  * Built from the source tree, whose git log has the changes.\n\n"
	" -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${share}/lintian/overrides/perfloom COPYONLY)

file(GLOB pages ${share}/man/man*/*)
execute_process(COMMAND gzip -9n ${pages} ${share}/doc/perfloom/changelog COMMAND_ERROR_IS_FATAL ANY)
# Whatever the builder's umask is.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
