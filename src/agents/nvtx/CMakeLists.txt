pl_add_agent(nvtx nvtx.c)
