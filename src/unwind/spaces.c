/* Which code each process has at which address. */
#include "base/clock.h"
#include "python/names.h"
#include "unwind/maps.h"
#include "unwind/unwinder.h"

/* After reading a process's mappings, wait this many times as long as that took. */
#define POLL_PAUSE 20

#define MOST_MOVED_AREAS 16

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

const struct pl_area *pl_space_enter(struct pl_unwinder *unwinder, struct pl_space *space,
				     uint64_t address)
{
	struct pl_area *area = (struct pl_area *)pl_space_find(space, address);

	if (likely(!area || area->is_examined))
		return area;
	area->is_examined = true;
	if (area->module && is_elf(area->module))
		return area;

	/* Code is moved as a program starts, while a JIT goes on making areas. */
	uint64_t count = ++space->nr_anonymous_areas;
	struct pl_area moved = { 0 };

	if (count <= MOST_MOVED_AREAS || !(count & (count - 1)))
		moved = pl_find_moved_code(unwinder, space->key, area);
	if (moved.module)
		unwinder->out_of_memory |= !insert(space, moved);
	return pl_space_find(space, address);
}

/* What has been found out about an area stays if the same one is reported again. */
static bool is_known(const struct pl_space *space, const struct pl_area *area)
{
	const struct pl_area *old =
		pl_space_find(space, area->start + (area->end - area->start) / 2);

	if (old && old->is_moved)
		return !area->module || !is_elf(area->module);
	return old && old->start == area->start && old->end == area->end &&
	       old->module == area->module && old->bias == area->bias;
}

void pl_unwinder_map(struct pl_unwinder *unwinder, pid_t pid, const struct pl_mapping *mapping)
{
	struct pl_space *space = pl_space_of(unwinder, pid);
	struct pl_area area = { .start = mapping->start, .end = mapping->start + mapping->size };
	const char *path = mapping->path;

	if (!space || area.end <= area.start || pl_note_jit_dump(unwinder, space, path))
		return;
	if (strcmp(path, "[vdso]") == 0 || (mapping->inode && path[0] == '/')) {
		struct pl_module *module = pl_modules_add_file(&unwinder->modules, pid, mapping);

		unwinder->out_of_memory |= !module;
		/*
		 * A stack may be cut before it reaches the interpreter, and still needs its frames.
		 */
		if (module && pl_is_interpreter_file(basename(path)))
			unwinder->out_of_memory |= pl_module_load(&unwinder->modules, module) != 0;
		if (module && (!is_shared_memory(path) || is_elf(module))) {
			area.module = module;
			area.bias = mapping->start - (mapping->inode ? mapping->offset : 0);
		}
	}
	if (!area.module && strcmp(path, "[vsyscall]") != 0)
		pl_note_jit(unwinder, space);
	if (!is_known(space, &area))
		unwinder->out_of_memory |= !insert(space, area);
}

struct mapper {
	struct pl_unwinder *unwinder;
	pid_t pid;
};

static bool add_mapping(const struct pl_mapping *mapping, bool is_executable, void *data)
{
	const struct mapper *mapper = data;

	if (is_executable)
		pl_unwinder_map(mapper->unwinder, mapper->pid, mapping);
	return true;
}

void pl_unwinder_add_maps(struct pl_unwinder *unwinder, pid_t pid, const char *text, size_t size)
{
	pl_parse_maps(text, size, add_mapping, &(struct mapper){ unwinder, pid });
}

void pl_unwinder_read_maps_through(struct pl_unwinder *unwinder, pid_t pid, pid_t tid)
{
	pl_each_mapping(tid, add_mapping, &(struct mapper){ unwinder, pid });
}

void pl_unwinder_read_maps(struct pl_unwinder *unwinder, pid_t pid)
{
	pl_unwinder_read_maps_through(unwinder, pid, pid);
}

void pl_unwinder_expect_news(struct pl_unwinder *unwinder)
{
	unwinder->round++;
}

void pl_unwinder_set_poll_hook(struct pl_unwinder *unwinder, pl_poll_hook *hook, void *data)
{
	unwinder->poll_hook = hook;
	unwinder->poll_hook_data = data;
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
	if (unwinder->poll_hook)
		unwinder->poll_hook(unwinder->poll_hook_data, space->key);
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

	if (to && from && from->jit.pid) {
		to->jit = (struct pl_jit){ .forked_from = from->jit.pid,
					   .birth_ns = from->jit.birth_ns,
					   .dump = from->jit.dump };
		pl_note_jit(unwinder, to);
	}
	if (to && from && from->areas.count)
		unwinder->out_of_memory |=
			pl_vec_append(&to->areas, from->areas.items, from->areas.count) != 0;
}
