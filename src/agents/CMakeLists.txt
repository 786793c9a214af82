pl_add_agent(threads threads.c threads_report.c)
