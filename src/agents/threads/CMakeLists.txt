pl_glob_sources(sources .)
pl_add_agent(threads ${sources} ../exec.c)
