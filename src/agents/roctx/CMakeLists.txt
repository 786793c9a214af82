pl_add_agent(roctx roctx.c)
