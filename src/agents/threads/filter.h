/* Reading a seccomp filter. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

/* Whether, for any arguments, the filter does more to a system call than to allow or fail it. */
bool pl_filter_may_harm(const struct sock_fprog *filter, int call);
