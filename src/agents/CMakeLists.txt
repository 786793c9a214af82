pl_add_agent(threads threads.c threads_report.c)
pl_add_agent(nvtx nvtx.c)
pl_add_agent(roctx roctx.c)
add_subdirectory(opencl)
