pl_add_agent(hip interpose.c launch.c names.c runtime.c timers.c)
