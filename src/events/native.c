#include "events/native.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/fork.h"
#include "events/cores.h"

#define LIBPFM_SONAME "libpfm.so.4"

/* libpfm4 is not thread-safe: all of this is under PL_LOCK_LIBPFM. */
static struct {
	bool ready;
	__typeof__(pfm_initialize) *initialize;
	__typeof__(pfm_strerror) *strerror;
	__typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
	__typeof__(pfm_get_pmu_info) *get_pmu_info;
	__typeof__(pfm_get_event_info) *get_event_info;
	__typeof__(pfm_get_event_next) *get_event_next;
	__typeof__(pfm_get_event_attr_info) *get_event_attr_info;
} pfm;

#define RESOLVE(function) (pfm.function = dlsym(library, "pfm_" #function))

/*
 * The path of the installation's private libpfm4, from $ORIGIN. Where there is one, the build
 * defines this in the command and in libperfloom.so. In libpapi.a, $ORIGIN would be the program's
 * folder.
 */
extern const char pl_private_libpfm[] __attribute__((weak)) PL_HIDDEN;

static void *open_library(void)
{
	void *own = pl_private_libpfm ? dlopen(pl_private_libpfm, RTLD_NOW | RTLD_LOCAL) : NULL;

	return own ?: dlopen(LIBPFM_SONAME, RTLD_NOW | RTLD_LOCAL);
}

static int load(void)
{
	if (pfm.ready)
		return 0;

	void *library = open_library();

	if (!library || !RESOLVE(initialize) || !RESOLVE(strerror) ||
	    !RESOLVE(get_os_event_encoding) || !RESOLVE(get_pmu_info) || !RESOLVE(get_event_info) ||
	    !RESOLVE(get_event_next) || !RESOLVE(get_event_attr_info))
		return pl_fail(ELIBACC, "the CPU's own events need libpfm4: %s", dlerror());

	int err = pfm.initialize();

	if (err != PFM_SUCCESS)
		return pl_fail(ELIBACC, "libpfm4 does not start: %s", pfm.strerror(err));
	pfm.ready = true;
	return 0;
}

/* Steps through the core PMUs that are present. Start with *next at 0. */
static bool next_core_pmu(int *next, pfm_pmu_info_t *info)
{
	/* The library that is loaded may know more PMUs than the header's PFM_PMU_MAX. */
	while (*next < 4 * PFM_PMU_MAX) {
		*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
		if (pfm.get_pmu_info((pfm_pmu_t)(*next)++, info) == PFM_SUCCESS &&
		    info->is_present && info->type == PFM_PMU_TYPE_CORE)
			return true;
	}
	return false;
}

/* Adds the encoding of `name` to the counter, unless it has one for that PMU. */
static int add_part(const char *name, struct pl_counter *counter)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t argument = { .attr = &attr, .size = sizeof(argument) };
	int err =
		pfm.get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);

	if (err != PFM_SUCCESS)
		return err;
	for (unsigned int i = 0; i < counter->nr_parts; i++)
		if (counter->parts[i].type == attr.type)
			return PFM_SUCCESS;
	if (counter->nr_parts < PL_MAX_CORE_TYPES)
		counter->parts[counter->nr_parts++] =
			(struct pl_encoding){ attr.type, attr.config, attr.config1, attr.config2 };
	/* The name can hold libpfm4's own modifiers, such as "u=1". */
	if (attr.exclude_user != attr.exclude_kernel)
		counter->mode = attr.exclude_user ? PL_MODE_KERNEL : PL_MODE_USER;
	return PFM_SUCCESS;
}

/* libpfm4 answers with the first PMU that has the name. On a hybrid CPU, ask each. */
static void add_other_core_types(const char *name, struct pl_counter *counter)
{
	unsigned int nr_core_types = pl_core_types_find().count;
	char qualified[2 * PL_MAX_EVENT_NAME];
	pfm_pmu_info_t pmu;

	if (!nr_core_types)
		return;
	for (int next = 0; !strstr(name, "::") && next_core_pmu(&next, &pmu);) {
		snprintf(qualified, sizeof(qualified), "%s::%s", pmu.name, name);
		add_part(qualified, counter);
	}
	counter->misses_cores = counter->nr_parts < nr_core_types;
}

int pl_native_encode(const char *name, struct pl_counter *counter)
{
	PL_GUARD(PL_LOCK_LIBPFM);

	PL_TRY(load());
	*counter = (struct pl_counter){ 0 };

	int err = add_part(name, counter);

	if (err == PFM_ERR_NOTFOUND)
		return -ESRCH;
	if (err != PFM_SUCCESS)
		return pl_fail(EINVAL,
			       "event '%s': %s; 'perfloom list --native' has the whole names", name,
			       pfm.strerror(err));
	if (pl_counter_is_hardware(counter))
		add_other_core_types(name, counter);
	return 0;
}

static int list_event(pl_native_list *list, const char *pmu, int index)
{
	pfm_event_info_t event = { .size = sizeof(event) };

	if (pfm.get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return 0;
	PL_TRY(pl_vec_push(list, (struct pl_native_event){ pmu, event.name, NULL, event.desc }));
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };

		if (pfm.get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &attr) == PFM_SUCCESS &&
		    attr.type == PFM_ATTR_UMASK)
			PL_TRY(pl_vec_push(list, (struct pl_native_event){ pmu, event.name,
									   attr.name, attr.desc }));
	}
	return 0;
}

int pl_native_list_all(pl_native_list *list)
{
	PL_GUARD(PL_LOCK_LIBPFM);
	pfm_pmu_info_t pmu;

	PL_TRY(load());
	for (int next = 0; next_core_pmu(&next, &pmu);)
		for (int i = pmu.first_event; i != -1; i = pfm.get_event_next(i))
			PL_TRY(list_event(list, pmu.name, i));
	return 0;
}
