/* Lists of CPUs as the kernel and taskset(1) write them, such as "0-3,8". */
#pragma once

#include "base/vec.h"

#define PL_MAX_CPUS 8192 /* the most that Linux can be built for */

/* The numbers rise, and none is there twice. */
typedef PL_VEC(int) pl_cpu_list;

/* Adds the CPUs of a text to the list. Gives 0, -EINVAL or -ENOMEM, and sets no message. */
int pl_cpu_list_parse(const char *text, pl_cpu_list *cpus);

/* The same for a file of /sys. It also gives the errors of reading. */
int pl_cpu_list_read(const char *path, pl_cpu_list *cpus);

/* Adds the CPUs that a thread may run on. Gives 0 or -errno, and sets no message. */
int pl_cpu_list_add_allowed(pid_t tid, pl_cpu_list *cpus);

/* Gives 1 if a thread may run on no other CPUs, 0 if it may, or -errno. */
int pl_cpu_list_confines(const pl_cpu_list *cpus, pid_t tid);

bool pl_cpu_list_has(const pl_cpu_list *cpus, int cpu);

/* Gives the list as text, for the caller to free. NULL if there is no memory. */
char *pl_cpu_list_text(const pl_cpu_list *cpus);
