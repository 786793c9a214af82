/* The module for a process's anonymous code, and what the namer has to know about that. */
#include <fnmatch.h>

#include "base/clock.h"
#include "base/usage.h"
#include "symbols/namer.h"
#include "unwind/proc.h"
#include "unwind/search.h"

/* A file system's clock may be another machine's. */
#define CLOCK_SLACK_NS (2 * NS_PER_S)

void pl_note_jit(struct pl_unwinder *unwinder, struct pl_space *space)
{
	struct pl_task_status status;

	if (space->jit.pid)
		return;
	space->jit.pid = pl_find_inner_tid(space->key);
	space->root = pl_roots_pin(&unwinder->modules.roots, space->key);
	if (!space->jit.forked_from && pl_proc_process(space->key, &status) == 0)
		space->jit.birth_ns = pl_clock_ns(CLOCK_REALTIME) - pl_clock_ns(CLOCK_BOOTTIME) +
				      status.birth_ns - CLOCK_SLACK_NS;
}

bool pl_note_jit_dump(struct pl_unwinder *unwinder, struct pl_space *space, const char *path)
{
	if (fnmatch("jit-[0-9]*.dump", basename(path), 0) != 0)
		return false;

	uint32_t id = pl_names_add(&unwinder->modules.paths, path, strlen(path));
	const char *dump = id ? pl_names_text(&unwinder->modules.paths, id) : NULL;

	unwinder->out_of_memory |= !id;
	/* The namer may have the old module already, so that cannot change. */
	if (dump != space->jit.dump)
		space->anonymous = NULL;
	space->jit.dump = dump;
	return true;
}

static enum pl_jit_runtime find_runtime(const struct pl_space *space)
{
	pl_vec_for_each(area, &space->areas) {
		if (!area->module)
			continue;
		if (pl_module_is_named(area->module, "libjvm.so"))
			return PL_JVM;
		if (pl_module_is_named(area->module, "libnode.so") ||
		    strcmp(basename(area->module->code.path), "node") == 0)
			return PL_NODE;
	}
	return PL_SOME_JIT;
}

struct pl_module *pl_space_anonymous(struct pl_unwinder *unwinder, struct pl_space *space)
{
	if (space->anonymous)
		return space->anonymous;
	unwinder->has_jit = true;
	space->jit.runtime = find_runtime(space);
	space->anonymous = pl_modules_add(
		&unwinder->modules, (struct pl_code){ PL_CODE_ANONYMOUS, PL_JIT_MODULE,
						      .root = space->root, .jit = space->jit });
	unwinder->out_of_memory |= !space->anonymous;
	return space->anonymous;
}
