# For each library that the command preloads.
pl_glob_sources(preload_sources ../preload)
add_library(pl_exec_stand_ins OBJECT exec.c ${preload_sources})
pl_use_sources(pl_exec_stand_ins)

add_subdirectory(threads)
add_subdirectory(nvtx)
add_subdirectory(rocm)
add_subdirectory(roctx)
add_subdirectory(opencl)
add_subdirectory(hip)
add_subdirectory(cuda)
