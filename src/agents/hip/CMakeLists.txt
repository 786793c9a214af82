pl_glob_sources(sources .)
pl_add_agent(hip ${sources})
target_link_libraries(perfloom-hip PRIVATE perfloom-rocm)
set_property(TARGET perfloom-hip APPEND PROPERTY INSTALL_RPATH $ORIGIN)
