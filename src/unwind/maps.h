/* The format of /proc/PID/maps. */
#pragma once

#include "unwind/unwind.h"

/* The mapping lasts for the call. A visitor that gives false ends the visits. */
typedef bool pl_mapping_visitor(const struct pl_mapping *mapping, bool is_executable, void *data);

/* The text is untrusted. */
void pl_parse_maps(const char *text, size_t size, pl_mapping_visitor *visit, void *data);

/* The same for the file of a thread. */
void pl_each_mapping(pid_t tid, pl_mapping_visitor *visit, void *data);
