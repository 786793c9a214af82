#include "papi/core/codes.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/fork.h"
#include "counters/perf.h"
#include "counters/plan.h"
#include "events/generic.h"
#include "events/native.h"

#define KIND_BITS ((unsigned int)PAPI_PRESET_MASK | (unsigned int)PAPI_NATIVE_MASK)

/* Under PL_LOCK_PAPI. A code stays valid for good, also across PAPI_shutdown(). */
static PL_VEC(struct pl_papi_native) natives;
static bool have_listed;

int pl_papi_preset_index(int code)
{
	unsigned int index = (unsigned int)code ^ (unsigned int)PAPI_PRESET_MASK;

	return index < PL_NR_PRESETS ? (int)index : -1;
}

/* Gives one of libperfloom's errors if this machine cannot count the event. */
static int probe(const struct pl_event *event, struct pl_formula *formula)
{
	pl_cleanup(pl_plan_free) struct pl_plan plan = { 0 };

	PL_TRY(pl_plan_add(&plan, event, PL_ESTIMATES_ALLOWED));
	if (formula)
		*formula = plan.formulas.items[0];
	return 0;
}

static int add_native(struct pl_papi_native native)
{
	native.name = strdup(native.name);
	if (native.name && pl_vec_push(&natives, native) == 0)
		return PAPI_OK;
	free((char *)native.name);
	return PAPI_ENOMEM;
}

/* The kernel's generic events go by libpfm4's names for them, as they do in PAPI. */
static void list_generic_events(bool software)
{
	const struct pl_generic_event *generic;

	for (size_t i = 0; (generic = pl_generic_at(i)); i++) {
		char name[PL_MAX_EVENT_NAME] = "perf::";
		struct pl_event event;

		if ((generic->type == PERF_TYPE_SOFTWARE) != software)
			continue;
		for (size_t at = 0; generic->name[at]; at++)
			name[strlen("perf::") + at] =
				(char)toupper((unsigned char)generic->name[at]);
		if (pl_event_lookup(name, &event) == 0 && probe(&event, NULL) == 0)
			add_native((struct pl_papi_native){ name, generic->description, true });
	}
}

static void list_cpu_events(void)
{
	pl_autovec pl_native_list list = { 0 };

	if (pl_have_pmu())
		pl_native_list_all(&list);
	pl_vec_for_each(item, &list) {
		char name[PL_MAX_EVENT_NAME];

		snprintf(name, sizeof(name), "%s::%s%s%s", item->pmu, item->name,
			 item->umask ? ":" : "", item->umask ? item->umask : "");
		add_native((struct pl_papi_native){ name, item->description, true, item->umask });
	}
}

/* The caller holds PL_LOCK_PAPI. */
static void list_natives(void)
{
	if (have_listed)
		return;
	have_listed = true;
	/* Programs that take the first few events expect hardware. */
	list_generic_events(false);
	list_cpu_events();
	list_generic_events(true);
}

bool pl_papi_native_at(size_t index, bool list, struct pl_papi_native *native)
{
	PL_GUARD(PL_LOCK_PAPI);

	if (list)
		list_natives();
	if (index >= natives.count)
		return false;
	*native = natives.items[index];
	return true;
}

static bool find_native(int code, struct pl_papi_native *native)
{
	return ((unsigned int)code & KIND_BITS) == PAPI_NATIVE_MASK &&
	       pl_papi_native_at((unsigned int)code & ~KIND_BITS, false, native);
}

int pl_papi_check_code(int code)
{
	struct pl_papi_native native;

	if (pl_papi_preset_index(code) >= 0 || find_native(code, &native) || pl_papi_sensor(code))
		return PAPI_OK;
	return ((unsigned int)code & KIND_BITS) == (unsigned int)PAPI_PRESET_MASK ?
		       PAPI_ENOTPRESET :
		       PAPI_ENOEVNT;
}

static int intern(const char *name, const struct pl_event *event, int *code)
{
	const struct pl_generic_event *generic = pl_generic_find(event->name);
	size_t index;
	PL_GUARD(PL_LOCK_PAPI);

	/* Search backwards, so that a listed event wins over one that the program named earlier. */
	for (index = natives.count; index && strcmp(natives.items[index - 1].name, name) != 0;)
		index--;
	if (!index && add_native((struct pl_papi_native){ name, generic ? generic->description :
									  "" }) != PAPI_OK)
		return PAPI_ENOMEM;
	*code = (int)(PAPI_NATIVE_MASK | ((index ? index : natives.count) - 1));
	return PAPI_OK;
}

/* Finds the code of a listed event whose name does not parse, since it needs a unit mask. */
static int find_listed(const char *name, int *code)
{
	bool may_have_umask = strchr(name, ':');
	PL_GUARD(PL_LOCK_PAPI);

	list_natives();
	pl_vec_for_each(native, &natives) {
		if (native->is_umask && !may_have_umask)
			continue;

		const char *bare = strstr(native->name, "::");

		if (strcasecmp(native->name, name) == 0 ||
		    (bare && strcasecmp(bare + 2, name) == 0)) {
			*code = PAPI_NATIVE_MASK | (int)(native - natives.items);
			return PAPI_OK;
		}
	}
	return PAPI_ENOEVNT;
}

static int find_cpu_event(const char *name, int *code)
{
	struct pl_event event;

	if (pl_papi_disabled(PL_PAPI_CPU))
		return PAPI_ENOEVNT;
	return pl_event_lookup(name, &event) == 0 ? intern(name, &event, code) :
						    find_listed(name, code);
}

int pl_papi_code_of(const char *name, int *code)
{
	int component = pl_papi_component_in(name);
	int preset = pl_preset_find(name);

	/* To an older ABI, a newer preset is a native event. */
	if (preset >= 0 && preset < PL_NR_PRESETS) {
		*code = (int)((unsigned int)PAPI_PRESET_MASK | (unsigned int)preset);
		return PAPI_OK;
	}
	if (component == PL_PAPI_CPU)
		return find_cpu_event(name + strlen(PL_PAPI_CPU_NAME ":::"), code);

	int err = component < 0 ? find_cpu_event(name, code) : PAPI_ENOEVNT;

	return err == PAPI_ENOEVNT ? pl_papi_find_sensor(name, code) : err;
}

int pl_papi_resolve(int code, struct pl_event *event)
{
	int preset = pl_papi_preset_index(code);
	struct pl_preset_recipe recipe;
	struct pl_papi_native native;

	if (pl_papi_disabled(PL_PAPI_CPU))
		return PAPI_ENOEVNT;
	if (preset < 0)
		return find_native(code, &native) && pl_event_lookup(native.name, event) == 0 ?
			       PAPI_OK :
			       PAPI_ENOEVNT;
	if (pl_preset_resolve((size_t)preset, &recipe) != 0)
		return PAPI_ENOEVNT;
	*event = recipe.event;
	return PAPI_OK;
}

/*
 * Page faults stay in both modes, since the usage figures then serve and need no perf_event. PMUs
 * beside the core's know no modes.
 */
void pl_papi_apply_domain(struct pl_event *event, int domain)
{
	enum pl_mode mode = (domain & PAPI_DOM_USER ? PL_MODE_USER : 0) |
			    (domain & PAPI_DOM_KERNEL ? PL_MODE_KERNEL : 0);

	for (unsigned int i = 0; i < event->nr_terms; i++) {
		struct pl_counter *counter = &event->terms[i].counter;
		bool in_usage = pl_counter_usage_field(counter) != PL_USAGE_NONE;

		if (counter->mode == PL_MODE_DEFAULT && !pl_counter_is_time(counter) &&
		    !pl_counter_needs_kernel(counter) && !counter->beside_core &&
		    !(in_usage && (mode & PL_MODE_USER)))
			counter->mode = mode;
	}
}

int pl_papi_try(int code, struct pl_formula *formula)
{
	struct pl_event event;

	if (pl_papi_sensor(code))
		return PAPI_OK;
	PL_TRY(pl_papi_resolve(code, &event));
	return pl_papi_translate(probe(&event, formula));
}

bool pl_papi_is_estimate(int code)
{
	struct pl_formula formula = { 0 };

	return pl_papi_try(code, &formula) == PAPI_OK && formula.quality == PERFLOOM_ESTIMATED;
}
