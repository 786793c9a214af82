#include "views/activities.h"

#include <string.h>

const char *pl_activity_name(enum pl_activity activity)
{
	static const char *const names[PL_NR_ACTIVITIES] = {
		[PL_COMPUTE] = "compute",
		[PL_PYTHON] = "python",
		[PL_KERNEL] = "kernel",
		[PL_MPI] = "mpi",
		[PL_OPENMP_WAIT] = "openmp-wait",
		[PL_GPU_WAIT] = "gpu-wait",
		[PL_GIL] = "gil",
		[PL_LOCK] = "lock",
		[PL_IO] = "io",
		[PL_ASLEEP] = "sleep",
		[PL_CHILD] = "child",
		[PL_QUEUED] = "cpu-queue",
		[PL_OTHER_WAIT] = "other-wait",
		[PL_NOT_SAMPLED] = "not-sampled",
	};

	return names[activity];
}

/* Whatever these call is a part of their wait. OpenMP and Python call the user's code instead. */
static bool owns_its_callees(enum pl_role role)
{
	return role == PL_ROLE_MPI || role == PL_ROLE_GPU_WAIT || role == PL_ROLE_GIL;
}

static bool is_python(enum pl_role role)
{
	return role == PL_ROLE_PYTHON || role == PL_ROLE_INTERPRETER;
}

struct pl_setting pl_setting_inside(struct pl_setting outer, struct pl_function_role function,
				    uint32_t function_id)
{
	struct pl_setting setting = outer;

	/* Python's own locks are semaphores, and take_gil() has no name in a stripped build. */
	if (function.role == PL_ROLE_CONDITION)
		function.role =
			is_python(outer.role) && outer.is_in_role ? PL_ROLE_GIL : PL_ROLE_WAIT_AID;

	/* A parallel section that ends with a call of libc has no frame of its own by then. */
	bool leaves_openmp = outer.role == PL_ROLE_OPENMP && outer.is_in_role &&
			     function.role != PL_ROLE_OPENMP && function.role != PL_ROLE_WAIT_AID;

	if (function.role == PL_ROLE_KERNEL) {
		setting.in_kernel = true;
		return setting;
	}
	if (owns_its_callees(outer.role)) {
		setting.call = outer.call ?: function.role == outer.role ? function.call : NULL;
		return setting;
	}
	setting.in_gpu_runtime |= function.is_gpu_runtime;
	setting.has_own_code |= !setting.in_gpu_runtime &&
				(function.role == PL_ROLE_USER || function.role == PL_ROLE_PYTHON);
	setting.may_await_gpu = setting.in_gpu_runtime && setting.has_own_code;
	setting.in_team |= leaves_openmp;
	if (leaves_openmp || (setting.in_team && !setting.section_id))
		setting.section_id = function.role == PL_ROLE_USER ? function_id : 0;
	setting.is_in_role = function.role != PL_ROLE_SYSTEM && function.role != PL_ROLE_WAIT_AID;
	if (setting.is_in_role || leaves_openmp) {
		setting.role = setting.is_in_role ? function.role : PL_ROLE_USER;
		setting.call =
			setting.role == outer.role && outer.call ? outer.call : function.call;
	}
	if (function.role == PL_ROLE_PYTHON)
		setting.python_id = function_id;
	if (function.role == PL_ROLE_PYTHON && (!function.is_installed || function.starts_worker))
		setting.script_id = function.starts_worker ? 0 : function_id;
	if (function.role == PL_ROLE_USER && !setting.may_await_gpu)
		setting.caller_id = function_id;
	if (is_python(function.role))
		setting.caller_id = setting.python_id ?: function_id;
	return setting;
}

struct pl_doing pl_doing_in(struct pl_setting setting, const char *reason)
{
	enum pl_activity activity = reason ? pl_activity_of_reason(reason) : PL_COMPUTE;

	if (setting.role == PL_ROLE_MPI)
		return (struct pl_doing){ PL_MPI, setting.call };
	if (setting.role == PL_ROLE_GPU_WAIT)
		return (struct pl_doing){ PL_GPU_WAIT, setting.call };
	if (setting.role == PL_ROLE_OPENMP)
		return (struct pl_doing){ PL_OPENMP_WAIT, setting.call };
	if (setting.role == PL_ROLE_SPIN_LOCK)
		return (struct pl_doing){ PL_LOCK, setting.call };
	if (activity == PL_LOCK && setting.role == PL_ROLE_GIL)
		return (struct pl_doing){ PL_GIL, reason };
	if (activity == PL_LOCK && setting.role == PL_ROLE_JOIN)
		return (struct pl_doing){ PL_OTHER_WAIT, PL_JOIN_CALL };
	/* Runtimes are mostly stripped, so the name of the call that waits is seldom in the stack.
	 */
	if (activity == PL_LOCK && setting.may_await_gpu)
		return (struct pl_doing){ PL_GPU_WAIT };
	if (reason)
		return (struct pl_doing){ activity,
					  *reason && activity != PL_QUEUED ? reason : NULL };
	if (setting.role == PL_ROLE_NOT_SAMPLED)
		return (struct pl_doing){ PL_NOT_SAMPLED };
	if (setting.in_kernel)
		return (struct pl_doing){ PL_KERNEL };
	return (struct pl_doing){ is_python(setting.role) || setting.role == PL_ROLE_GIL ?
					  PL_PYTHON :
					  PL_COMPUTE };
}

struct pl_function_role *pl_find_roles(const struct pl_samples *samples)
{
	struct pl_function_role *roles = calloc(samples->functions.count + 1, sizeof(*roles));

	for (uint32_t id = 1; roles && id <= samples->functions.count; id++) {
		const struct pl_function_record *function = &samples->functions.items[id - 1];

		roles[id] = pl_is_python(function) ?
				    pl_role_of_python(function->name, function->file) :
				    pl_role_of(function->name, pl_function_module(samples, id));
	}
	return roles;
}

struct pl_setting *pl_find_settings(const struct pl_samples *samples)
{
	pl_autofree struct pl_function_role *roles = pl_find_roles(samples);
	struct pl_setting *settings =
		roles ? calloc(samples->stacks.count + 1, sizeof(*settings)) : NULL;

	for (uint32_t id = 1; settings && id <= samples->stacks.count; id++) {
		uint32_t function_id = pl_stack_function(samples, id);

		settings[id] = pl_setting_inside(settings[samples->stacks.items[id - 1].parent_id],
						 roles[function_id], function_id);
	}
	return settings;
}

uint32_t *pl_find_runtime_entries(const struct pl_samples *samples)
{
	pl_autofree struct pl_function_role *roles = pl_find_roles(samples);
	uint32_t *entries = roles ? calloc(samples->stacks.count + 1, sizeof(*entries)) : NULL;

	for (uint32_t id = 1; entries && id <= samples->stacks.count; id++) {
		entries[id] = entries[samples->stacks.items[id - 1].parent_id];
		if (!entries[id] && roles[pl_stack_function(samples, id)].is_gpu_runtime)
			entries[id] = id;
	}
	return entries;
}
