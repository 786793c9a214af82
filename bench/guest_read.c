/*
 * The instructions, user and kernel, that one read of a hardware event costs.
 *
 * The event that is read is the instruction counter itself, so the step from one read to the next
 * is the cost, loop included. Counting the kernel takes root, or perf_event_paranoid 1.
 */
#include <linux/perf_event.h>
#include <perfloom.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define READS 1000
#define TARGET 100
#define EXIT_SKIP 77

/* The least step is the one that no interrupt has added to. */
static uint64_t least_step(const uint64_t *counts)
{
	uint64_t least = UINT64_MAX;

	for (int i = 1; i < READS; i++)
		if (counts[i] - counts[i - 1] < least)
			least = counts[i] - counts[i - 1];
	return least;
}

static int read_by_library(uint64_t *counts)
{
	struct perfloom_set *set;
	int err = perfloom_set_open(&set, "instructions:uk", NULL);

	if (!err)
		err = perfloom_set_start(set);
	for (int i = 0; !err && i < READS; i++)
		err = perfloom_set_read(set, &counts[i]);
	perfloom_set_close(set);
	return err;
}

static bool read_by_system_call(uint64_t *counts)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_HARDWARE,
					.config = PERF_COUNT_HW_INSTRUCTIONS };
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	int done = 0;

	if (fd < 0)
		return false;
	while (done < READS && read(fd, &counts[done], sizeof(*counts)) == sizeof(*counts))
		done++;
	close(fd);
	return done == READS;
}

int main(void)
{
	static uint64_t library[READS], system_call[READS];

	if (read_by_library(library) != 0) {
		fprintf(stderr, "guest_read: %s\n", perfloom_last_error());
		return EXIT_SKIP;
	}
	if (!read_by_system_call(system_call)) {
		perror("guest_read: perf_event");
		return 1;
	}
	printf("perfloom_set_read %6llu instructions (target: at most %d)\n",
	       (unsigned long long)least_step(library), TARGET);
	printf("read(2)           %6llu instructions\n",
	       (unsigned long long)least_step(system_call));
	return least_step(library) > TARGET;
}
