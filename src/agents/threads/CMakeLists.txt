pl_add_agent(threads threads.c report.c sampler.c sampler_take.c)
