pl_glob_sources(sources .)
add_library(perfloom-rocm SHARED ${sources} $<TARGET_OBJECTS:pl_exec_stand_ins>)
pl_shared_library(perfloom-rocm ${CMAKE_CURRENT_SOURCE_DIR}/rocm.map)
target_link_libraries(perfloom-rocm PRIVATE ${CMAKE_DL_LIBS})
# Each segment and each constructor costs page faults in processes that never call ROCm.
target_link_options(perfloom-rocm PRIVATE -nostartfiles LINKER:-z,noseparate-code,-z,norelro)
set_target_properties(perfloom-rocm PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PL_LIB_DIR}/perfloom)
pl_install(TARGETS perfloom-rocm DESTINATION ${CMAKE_INSTALL_LIBDIR}/perfloom)
