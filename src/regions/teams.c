/*
 * A compiler turns a parallel section into a function, and hands that to the runtime. We hand over
 * one of ours instead, which enters the first thread's regions, calls it, and leaves them.
 */
#include "regions/teams.h"

#include <stdarg.h>

#include "regions/imports.h"
#include "regions/tracer.h"

/* clang-format off */

/* The functions of libgomp that start a team, with their arguments after the section and its data. */
#define FOR_EACH_START(X)                                                            \
	X(GOMP_parallel, PLAIN)                                                      \
	X(GOMP_parallel_sections, SECTIONS)                                          \
	X(GOMP_parallel_loop_static, CHUNKS)                                         \
	X(GOMP_parallel_loop_dynamic, CHUNKS)                                        \
	X(GOMP_parallel_loop_guided, CHUNKS)                                         \
	X(GOMP_parallel_loop_nonmonotonic_dynamic, CHUNKS)                           \
	X(GOMP_parallel_loop_nonmonotonic_guided, CHUNKS)                            \
	X(GOMP_parallel_loop_runtime, LOOP)                                          \
	X(GOMP_parallel_loop_nonmonotonic_runtime, LOOP)                             \
	X(GOMP_parallel_loop_maybe_nonmonotonic_runtime, LOOP)

#define PLAIN(word, number) word threads, word flags
#define SECTIONS(word, number) word threads, word count, word flags
#define LOOP(word, number) word threads, number start, number end, number step, word flags
#define CHUNKS(word, number) word threads, number start, number end, number step, number chunk, word flags

#define ID(name, arguments) ID_##name,
enum {
	FOR_EACH_START(ID)
	GOMP_REDUCTIONS, GOMP_BARRIER, GOMP_TASK, GOMP_TASKLOOP, GOMP_TASKLOOP_ULL,
	KMP_FORK, KMP_INVOKE, KMP_BARRIER, KMP_TASK,
	GET_CANCELLATION,
	NR_IMPORTS
};
/* clang-format on */

static struct pl_import imports[NR_IMPORTS];

#define REAL(id, type) ((type)READ_ONCE(imports[id].real))

struct team {
	void *reductions; /* GOMP_parallel_reductions() reads them from the start of the data. */
	void *section, *data;
	const struct pl_tracer *leader;
	const struct pl_node *region;
	bool finishes_tasks;
	/* These are for libomp, whose data is an array of arguments. */
	void *location;
	int nr_arguments;
};

/*
 * Tasks may run in the barrier at the end of a section, which comes after our function has
 * returned. So in a program that has tasks, the team passes a barrier of its own first. A team that
 * can be cancelled must not, since some of its threads might never come.
 */
static bool has_tasks(void)
{
	bool any = false;

	for (int id = GOMP_TASK; id <= GOMP_TASKLOOP_ULL; id++)
		any |= READ_ONCE(imports[id].is_imported);
	return (any || READ_ONCE(imports[KMP_TASK].is_imported)) &&
	       REAL(GET_CANCELLATION, void *) && !REAL(GET_CANCELLATION, int (*)(void))();
}

/* False if the calling thread is in no region. */
static bool form_team(struct team *team, void *section, void *data)
{
	PL_UNCOUNTED;

	pl_tracer_settle();

	const struct pl_tracer *tracer = pl_tracer;

	if (!tracer->track || !tracer->current->up)
		return false;
	*team = (struct team){ NULL, section, data, tracer, tracer->current, has_tasks() };
	return true;
}

/* A thread that has left a region of its own open in an earlier section goes on in that. */
static void join(const struct team *team)
{
	PL_UNCOUNTED;
	PL_KEEP_ERRNO;
	struct pl_tracer *tracer = pl_tracer == team->leader ? NULL : pl_tracer_get();

	if (tracer && !tracer->current->up && !tracer->unrecorded)
		tracer->team_depth = pl_enter_path(tracer, team->region, PL_JOINED);
}

static void leave(const struct team *team)
{
	PL_UNCOUNTED;
	struct pl_tracer *tracer = pl_tracer == team->leader ? NULL : pl_tracer_get();

	if (!tracer || tracer->unrecorded)
		return;
	while (tracer->current->joined && tracer->current->depth <= tracer->team_depth)
		pl_leave(tracer);
	if (!tracer->current->up)
		tracer->team_depth = 0;
}

static void work_in_gomp_team(void *data)
{
	const struct team *team = data;

	join(team);
	((void (*)(void *))team->section)(team->data);
	if (team->finishes_tasks)
		REAL(GOMP_BARRIER, void (*)(void))();
	leave(team);
}

#define START_GOMP_TEAM(name, arguments)                                                     \
	static void start_##name(void *section, void *data, arguments(unsigned int, long))   \
	{                                                                                    \
		__typeof__(&start_##name) real = REAL(ID_##name, __typeof__(&start_##name)); \
		struct team team;                                                            \
                                                                                             \
		if (form_team(&team, section, data))                                         \
			real(work_in_gomp_team, &team, arguments(, ));                       \
		else                                                                         \
			real(section, data, arguments(, ));                                  \
	}
FOR_EACH_START(START_GOMP_TEAM)

static unsigned int start_gomp_reductions(void *section, void *data, PLAIN(unsigned int, long))
{
	__typeof__(&start_gomp_reductions) real =
		REAL(GOMP_REDUCTIONS, __typeof__(&start_gomp_reductions));
	struct team team;

	if (!form_team(&team, section, data))
		return real(section, data, threads, flags);
	team.reductions = *(void **)data;
	return real(work_in_gomp_team, &team, threads, flags);
}

typedef int kmp_invoker(void *section, int global_id, int id, int count, void **arguments,
			void **frame);

static void work_in_kmp_team(const int *global_id, const int *id, const struct team *team)
{
	void *frame;

	if (team->region)
		join(team);
	REAL(KMP_INVOKE, kmp_invoker *)
	(team->section, *global_id, *id, team->nr_arguments, team->data, &frame);
	if (team->finishes_tasks)
		REAL(KMP_BARRIER, void (*)(void *, int))(team->location, *global_id);
	if (team->region)
		leave(team);
}

/* C cannot pass on a list of arguments, so libomp gets our function even outside all regions. */
static void start_kmp_team(void *location, int count, void *section, ...)
{
	void *arguments[count + 1];
	struct team team = { NULL, section, arguments };
	va_list list;

	va_start(list, section);
	for (int i = 0; i < count; i++)
		arguments[i] = va_arg(list, void *);
	va_end(list);
	form_team(&team, section, arguments);
	team.location = location;
	team.nr_arguments = count;
	REAL(KMP_FORK, __typeof__(&start_kmp_team))(location, 1, work_in_kmp_team, &team);
}

#define IMPORT(name, arguments) [ID_##name] = { #name, start_##name, &imports[GOMP_BARRIER] },
static struct pl_import imports[NR_IMPORTS] = {
	[GOMP_REDUCTIONS] = { "GOMP_parallel_reductions", start_gomp_reductions,
			      &imports[GOMP_BARRIER] },
	[GOMP_BARRIER] = { "GOMP_barrier" },
	[GOMP_TASK] = { "GOMP_task" },
	[GOMP_TASKLOOP] = { "GOMP_taskloop" },
	[GOMP_TASKLOOP_ULL] = { "GOMP_taskloop_ull" },
	[KMP_FORK] = { "__kmpc_fork_call", start_kmp_team, &imports[KMP_INVOKE] },
	[KMP_INVOKE] = { "__kmp_invoke_microtask" },
	[KMP_BARRIER] = { "__kmpc_barrier" },
	[KMP_TASK] = { "__kmpc_omp_task_alloc" },
	[GET_CANCELLATION] = { "omp_get_cancellation" },
	FOR_EACH_START(IMPORT)
};

void pl_watch_for_teams(void)
{
	pl_redirect_imports(imports, NR_IMPORTS);
}
