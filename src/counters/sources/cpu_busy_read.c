/* Reads a CPU's line of /proc/stat. Async-signal-safe. */
#include <string.h>

#include "base/error.h"
#include "base/file.h"
#include "counters/sources/cpu_busy.h"

enum {
	USER,
	NICE,
	SYSTEM,
	IDLE,
	IOWAIT,
	IRQ,
	SOFTIRQ,
	NR_FIELDS
};

int pl_cpu_busy_read(struct pl_source *source, struct pl_reading *readings)
{
	PL_KEEP_ERRNO;
	struct pl_cpu_busy *self = container_of(source, struct pl_cpu_busy, source);
	char *at = pl_read_text("/proc/stat", self->text, self->size) > 0 ?
			   strstr(self->text, self->label) :
			   NULL;
	uint64_t ticks = 0;

	if (!at)
		return pl_fail_literal(ESRCH, "the CPU of the counter set is not in /proc/stat");
	at += strlen(self->label);
	for (int field = 0; field < NR_FIELDS; field++) {
		uint64_t value = strtoull(at, &at, 10);

		ticks += field == IDLE || field == IOWAIT ? 0 : value;
	}
	readings[self->slot] = (struct pl_reading){ .value = ticks * self->tick_ns };
	return 0;
}
