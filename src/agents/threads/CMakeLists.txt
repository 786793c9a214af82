pl_glob_sources(sources .)
pl_add_agent(threads ${sources} $<TARGET_OBJECTS:pl_exec_stand_ins>)
