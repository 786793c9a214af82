pl_add_agent(hip interpose.c launch.c names.c runtime.c timers.c)
target_link_libraries(perfloom-hip PRIVATE perfloom-rocm)
set_property(TARGET perfloom-hip APPEND PROPERTY INSTALL_RPATH $ORIGIN)
