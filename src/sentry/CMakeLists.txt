# Its name lacks "perfloom", so that `pkill perfloom` does not look like a signal to the group.
add_executable(signal-sentry sentry.c ../base/usage.c ../base/file.c ../base/print.c)
pl_use_sources(signal-sentry)
set_target_properties(signal-sentry PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PL_LIB_DIR}/perfloom)
pl_install(TARGETS signal-sentry DESTINATION ${CMAKE_INSTALL_LIBDIR}/perfloom)
