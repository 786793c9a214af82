/* Which code each process has at which address. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/memstream.h"
#include "python/names.h"
#include "symbols/namer.h"
#include "unwind/unwinder.h"

/* After reading a process's mappings, wait this many times as long as that took. */
#define POLL_PAUSE 20

struct pl_space *pl_space_of(struct pl_unwinder *unwinder, pid_t pid)
{
	struct pl_space *space = pl_map_get(&unwinder->spaces, pid);

	unwinder->out_of_memory |= !space;
	return space;
}

static size_t first_ending_after(const struct pl_space *space, uint64_t address)
{
	size_t low = 0, high = space->areas.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (space->areas.items[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

const struct pl_area *pl_space_find(const struct pl_space *space, uint64_t address)
{
	size_t i = first_ending_after(space, address);

	return i < space->areas.count && space->areas.items[i].start <= address ?
		       &space->areas.items[i] :
		       NULL;
}

struct pl_module *pl_space_anonymous(struct pl_unwinder *unwinder, struct pl_space *space)
{
	if (!space->anonymous)
		space->anonymous = pl_modules_add(
			&unwinder->modules,
			(struct pl_code){ PL_CODE_ANONYMOUS, PL_JIT_MODULE, .pid = space->key,
					  .forked_from = space->forked_from });
	unwinder->out_of_memory |= !space->anonymous;
	return space->anonymous;
}

static bool insert(struct pl_space *space, struct pl_area area)
{
	size_t count = space->areas.count, nr_pieces = 0;
	size_t first = first_ending_after(space, area.start), end = first;
	struct pl_area pieces[3];

	if (!pl_vec_reserve(&space->areas.items, &space->areas.capacity, count + 2, sizeof(area)))
		return false;

	struct pl_area *areas = space->areas.items;

	while (end < count && areas[end].start < area.end)
		end++;
	if (first < end && areas[first].start < area.start) {
		pieces[nr_pieces] = areas[first];
		pieces[nr_pieces++].end = area.start;
	}
	pieces[nr_pieces++] = area;
	if (first < end && areas[end - 1].end > area.end) {
		pieces[nr_pieces] = areas[end - 1];
		pieces[nr_pieces++].start = area.end;
	}
	memmove(&areas[first + nr_pieces], &areas[end], (count - end) * sizeof(area));
	memcpy(&areas[first], pieces, nr_pieces * sizeof(area));
	space->areas.count = count - (end - first) + nr_pieces;
	return true;
}

/* Shared anonymous memory has a path and an inode. JITs map it twice, to write and to run. */
static bool is_shared_memory(const char *path)
{
	static const char *const prefixes[] = { "/memfd:", "/dev/zero", "/anon_hugepage", "/SYSV" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (pl_starts_with(path, prefixes[i]))
			return true;
	return false;
}

static bool is_elf(const struct pl_module *module)
{
	const uint8_t *magic = pl_code_bytes(&module->code, 0, SELFMAG);

	return magic && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

void pl_unwinder_map(struct pl_unwinder *unwinder, pid_t pid, const struct pl_mapping *mapping)
{
	struct pl_space *space = pl_space_of(unwinder, pid);
	struct pl_area area = { .start = mapping->start, .end = mapping->start + mapping->size };
	const char *path = mapping->path;

	if (!space || area.end <= area.start)
		return;
	if (strcmp(path, "[vdso]") == 0 || (mapping->inode && path[0] == '/')) {
		struct pl_module *module = pl_modules_add_file(&unwinder->modules, pid, mapping);

		unwinder->out_of_memory |= !module;
		/* A stack may be cut before it reaches the interpreter, and still needs its frames.
		 */
		if (module && pl_is_interpreter_file(basename(path)))
			unwinder->out_of_memory |= pl_module_load(&unwinder->modules, module) != 0;
		if (module && (!is_shared_memory(path) || is_elf(module))) {
			area.module = module;
			area.bias = mapping->start - (mapping->inode ? mapping->offset : 0);
		}
	}
	unwinder->out_of_memory |= !insert(space, area);
}

static void add_line(struct pl_unwinder *unwinder, pid_t pid, const char *line)
{
	struct pl_mapping mapping;
	char permissions[5];
	uint64_t end;
	int path = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*x:%*x %" SCNu64 " %n",
		   &mapping.start, &end, permissions, &mapping.offset, &mapping.inode,
		   &path) != 5 ||
	    !path || !strchr(permissions, 'x') || end <= mapping.start)
		return;
	mapping.size = end - mapping.start;
	mapping.path = line + path;
	pl_unwinder_map(unwinder, pid, &mapping);
}

void pl_unwinder_add_maps(struct pl_unwinder *unwinder, pid_t pid, const char *text, size_t size)
{
	char line[PATH_MAX + 128];

	for (size_t at = 0, length; at < size; at += length + 1) {
		const char *newline = memchr(text + at, '\n', size - at);

		length = newline ? (size_t)(newline - text) - at : size - at;
		if (length < sizeof(line)) {
			memcpy(line, text + at, length);
			line[length] = '\0';
			add_line(unwinder, pid, line);
		}
	}
}

void pl_unwinder_read_maps(struct pl_unwinder *unwinder, pid_t pid)
{
	pl_unwinder_read_maps_through(unwinder, pid, pid);
}

void pl_unwinder_read_maps_through(struct pl_unwinder *unwinder, pid_t pid, pid_t tid)
{
	pl_autofree char *text = NULL;
	size_t capacity = 0;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);

	pl_autofclose FILE *file = fopen(path, "re");
	ssize_t size = file ? getdelim(&text, &capacity, '\0', file) : -1;

	if (size > 0)
		pl_unwinder_add_maps(unwinder, pid, text, (size_t)size);
}

void pl_unwinder_expect_news(struct pl_unwinder *unwinder)
{
	unwinder->round++;
}

bool pl_space_poll(struct pl_unwinder *unwinder, struct pl_space *space, bool is_code)
{
	bool is_stale = is_code && space->polled_round != unwinder->round;

	if (!unwinder->polls || (!is_stale && pl_now_ns() < space->next_poll_ns))
		return false;
	space->polled_round = unwinder->round;

	/* By CPU time, or being preempted here would blind us for long. */
	uint64_t start = pl_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	pl_unwinder_read_maps(unwinder, space->key);
	space->next_poll_ns =
		pl_now_ns() + POLL_PAUSE * (pl_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start);
	return true;
}

void pl_space_free(struct pl_space *space)
{
	pl_vec_free(&space->areas);
	pl_python_space_free(&space->python);
}

void pl_unwinder_forget(struct pl_unwinder *unwinder, pid_t pid)
{
	struct pl_space *space = pl_map_find(&unwinder->spaces, pid);

	if (space) {
		pl_space_free(space);
		pl_map_remove(&unwinder->spaces, space);
	}
}

void pl_unwinder_fork(struct pl_unwinder *unwinder, pid_t parent, pid_t child)
{
	if (parent == child)
		return;
	pl_unwinder_forget(unwinder, child);

	struct pl_space *to = pl_space_of(unwinder, child);
	const struct pl_space *from = pl_map_find(&unwinder->spaces, parent);

	if (to)
		to->forked_from = parent;
	if (to && from && from->areas.count)
		unwinder->out_of_memory |=
			pl_vec_append(&to->areas, from->areas.items, from->areas.count) != 0;
}
