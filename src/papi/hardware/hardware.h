/* The parts of PAPI_get_hardware_info(). What the machine does not tell stays 0. */
#pragma once

#include "papi/core/internal.h"

#define PL_CPU_DIR "/sys/devices/system/cpu"
#define PL_NODE_DIR "/sys/devices/system/node"

/* A list such as "0-3,8", as sysfs writes CPUs and nodes. */
struct pl_id_list {
	char text[4096];
};

/* An unreadable file gives an empty list. */
void pl_id_list_read(struct pl_id_list *list, const char *format, ...) PL_PRINTF(2, 3);

/* Gives the lowest id above `after`, which may be -1. At the end it gives -1. */
int pl_id_list_next(const struct pl_id_list *list, int after);
int pl_id_list_count(const struct pl_id_list *list);

/* Finds the line "KEY : VALUE" in the text of a /proc file. Gives the start of VALUE, or NULL. */
const char *pl_proc_field(const char *text, const char *key);

/* Gives the VALUE of such a line as a number, decimal or with 0x; or 0 if there is none. */
long long pl_proc_number(const char *text, const char *key);

/* Fills in the vendor, model, hypervisor and TLBs. `cpuinfo` is the start of /proc/cpuinfo. */
void pl_hardware_identify(PAPI_hw_info_t *info, const char *cpuinfo);

/* Copies up to the end of the line. `line` may be NULL. */
void pl_hardware_copy(char text[PAPI_MAX_STR_LEN], const char *line);
