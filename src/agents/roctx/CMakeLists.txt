pl_add_agent(roctx roctx.c $<TARGET_OBJECTS:pl_exec_stand_ins>)
