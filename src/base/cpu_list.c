#include "base/cpu_list.h"

#include <ctype.h>
#include <sched.h>
#include <stdio.h>

#include "base/file.h"
#include "base/memstream.h"
#include "base/spelling.h"

#define LONGEST_TEXT (5 * PL_MAX_CPUS)

/* Moves past a number and the blanks round it. Gives -1 if there is none that a CPU can have. */
static int take_number(const char **text)
{
	const char *start = *text + strspn(*text, PL_BLANKS);
	char *end;
	unsigned long number = strtoul(start, &end, 10);

	*text = end + strspn(end, PL_BLANKS);
	return isdigit((unsigned char)*start) && number < PL_MAX_CPUS ? (int)number : -1;
}

int pl_cpu_list_parse(const char *text, pl_cpu_list *cpus)
{
	pl_autofree bool *is_listed = calloc(PL_MAX_CPUS, sizeof(*is_listed));

	if (!is_listed)
		return -ENOMEM;
	pl_vec_for_each(cpu, cpus)
		is_listed[*cpu] = true;
	while (*(text += strspn(text, "," PL_BLANKS))) {
		int first = take_number(&text), last = first;

		if (*text == '-') {
			text++;
			last = take_number(&text);
		}
		if (first < 0 || last < first)
			return -EINVAL;
		memset(is_listed + first, true, (size_t)last - (size_t)first + 1);
	}
	cpus->count = 0;
	for (int cpu = 0; cpu < PL_MAX_CPUS; cpu++)
		if (is_listed[cpu])
			PL_TRY(pl_vec_push(cpus, cpu));
	return 0;
}

int pl_cpu_list_read(const char *path, pl_cpu_list *cpus)
{
	pl_autofree char *text = malloc(LONGEST_TEXT);
	ssize_t length = text ? pl_read_text(path, text, LONGEST_TEXT) : -ENOMEM;

	return length < 0 ? (int)length : pl_cpu_list_parse(text, cpus);
}

static int compare_cpus(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

bool pl_cpu_list_has(const pl_cpu_list *cpus, int cpu)
{
	return cpus->count && bsearch(&cpu, cpus->items, cpus->count, sizeof(cpu), compare_cpus);
}

typedef cpu_set_t large_cpu_set[PL_MAX_CPUS / CPU_SETSIZE];

int pl_cpu_list_add_allowed(pid_t tid, pl_cpu_list *cpus)
{
	large_cpu_set allowed;

	if (sched_getaffinity(tid, sizeof(allowed), allowed) != 0)
		return -errno;
	pl_vec_for_each(cpu, cpus)
		CPU_SET_S((size_t)*cpu, sizeof(allowed), allowed);
	cpus->count = 0;
	for (size_t cpu = 0, count = (size_t)CPU_COUNT_S(sizeof(allowed), allowed);
	     cpus->count < count; cpu++)
		if (CPU_ISSET_S(cpu, sizeof(allowed), allowed))
			PL_TRY(pl_vec_push(cpus, (int)cpu));
	return 0;
}

int pl_cpu_list_confines(const pl_cpu_list *cpus, pid_t tid)
{
	large_cpu_set allowed;

	if (sched_getaffinity(tid, sizeof(allowed), allowed) != 0)
		return -errno;
	pl_vec_for_each(cpu, cpus)
		CPU_CLR_S((size_t)*cpu, sizeof(allowed), allowed);
	return CPU_COUNT_S(sizeof(allowed), allowed) == 0;
}

char *pl_cpu_list_text(const pl_cpu_list *cpus)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (size_t first = 0, last = 0; first < cpus->count; first = ++last) {
		while (last + 1 < cpus->count && cpus->items[last + 1] == cpus->items[last] + 1)
			last++;
		fprintf(out, "%s%d", first ? "," : "", cpus->items[first]);
		if (last > first)
			fprintf(out, "-%d", cpus->items[last]);
	}
	pl_close_memstream(out, &text);
	return text;
}
