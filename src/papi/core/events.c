/* Naming, listing and describing events. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "papi/core/codes.h"

int PAPI_query_event(int code)
{
	PL_TRY(pl_papi_error(pl_papi_ready() ? pl_papi_check_code(code) : PAPI_ENOINIT));
	/* That a preset is missing is an answer, and not an error to report. */
	return pl_papi_try(code, NULL);
}

int PAPI_event_name_to_code(const char *name, int *code)
{
	if (!name || !code)
		return pl_papi_error(PAPI_EINVAL);
	return pl_papi_error(pl_papi_ready() ? pl_papi_code_of(name, code) : PAPI_ENOINIT);
}

int PAPI_query_named_event(const char *name)
{
	int code;

	PL_TRY(PAPI_event_name_to_code(name, &code));
	return PAPI_query_event(code);
}

static struct pl_papi_native native_of(int code)
{
	const struct pl_papi_sensor *sensor = pl_papi_sensor(code);
	struct pl_papi_native native = { "", "" };

	if (sensor)
		return (struct pl_papi_native){ sensor->name, sensor->description };
	pl_papi_native_at((unsigned int)code & ~(unsigned int)PAPI_NATIVE_MASK, false, &native);
	return native;
}

int PAPI_event_code_to_name(int code, char *name)
{
	int preset = pl_papi_preset_index(code);

	PL_TRY(pl_papi_error(name ? pl_papi_check_code(code) : PAPI_EINVAL));

	const char *whole = preset >= 0 ? pl_preset_at((size_t)preset)->name : native_of(code).name;

	return snprintf(name, PAPI_MAX_STR_LEN, "%s", whole) < PAPI_MAX_STR_LEN ?
		       PAPI_OK :
		       pl_papi_error(PAPI_EBUF);
}

int PAPI_get_event_component(int code)
{
	return pl_papi_error(pl_papi_check_code(code) ?: pl_papi_component_of(code));
}

/* The bits of enum pl_preset_kind are in the order of PAPI's, so a shift converts them. */
static unsigned int type_of(const struct pl_preset *preset)
{
	return preset->kinds << PAPI_PRESET_ENUM_MSC;
}

static bool is_wanted(size_t index, int modifier)
{
	if (modifier == PAPI_ENUM_EVENTS)
		return true;
	if (modifier >= PAPI_PRESET_ENUM_MSC && modifier <= PAPI_PRESET_ENUM_FP)
		return type_of(pl_preset_at(index)) & 1U << modifier;
#if PERFLOOM_PAPI_ABI >= 72
	if (modifier == PAPI_PRESET_ENUM_CPU)
		return true;
#endif
	return pl_papi_try((int)((unsigned int)PAPI_PRESET_MASK | index), NULL) == PAPI_OK;
}

static int next_preset(int *code, int modifier)
{
	int index = pl_papi_preset_index(*code);

	if (modifier == PAPI_ENUM_FIRST) {
		*code = (int)PAPI_PRESET_MASK;
		return PAPI_OK;
	}
#if PERFLOOM_PAPI_ABI >= 72
	if (modifier == PAPI_PRESET_ENUM_FIRST_COMP)
		return PAPI_ENOEVNT;
#endif
	if (index < 0)
		return PAPI_ENOEVNT;
	while (++index < PL_NR_PRESETS) {
		if (is_wanted((size_t)index, modifier)) {
			*code = (int)((unsigned int)PAPI_PRESET_MASK | (unsigned int)index);
			return PAPI_OK;
		}
	}
	return PAPI_ENOEVNT;
}

static int next_native(int *code, int modifier)
{
	size_t index = modifier == PAPI_ENUM_FIRST ?
			       0 :
			       ((unsigned int)*code & ~(unsigned int)PAPI_NATIVE_MASK) + 1;
	bool umasks = modifier == PAPI_NTV_ENUM_UMASKS;
	struct pl_papi_native native;

	if (modifier != PAPI_ENUM_FIRST && modifier != PAPI_ENUM_EVENTS && !umasks)
		return PAPI_EINVAL;
	for (; !pl_papi_disabled(PL_PAPI_CPU) && pl_papi_native_at(index, true, &native); index++) {
		if (native.listed && native.is_umask == umasks) {
			*code = (int)(PAPI_NATIVE_MASK | index);
			return PAPI_OK;
		}
		if (umasks)
			break;
	}
	return PAPI_ENOEVNT;
}

static int next_sensor(int *code, int modifier, int component)
{
	int next = modifier == PAPI_ENUM_FIRST ? pl_papi_sensor_code(component, 0) : *code + 1;

	if (modifier != PAPI_ENUM_FIRST && modifier != PAPI_ENUM_EVENTS)
		return modifier == PAPI_NTV_ENUM_UMASKS ? PAPI_ENOEVNT : PAPI_EINVAL;
	if (!pl_papi_sensor(next))
		return PAPI_ENOEVNT;
	*code = next;
	return PAPI_OK;
}

/* The end of a list is not an error to report. */
int PAPI_enum_cmp_event(int *code, int modifier, int component)
{
	if (!code)
		return pl_papi_error(PAPI_EINVAL);
	if (!pl_papi_component(component))
		return pl_papi_error(PAPI_ENOCMP);
	if (IS_PRESET(*code))
		return next_preset(code, modifier);
	if (IS_NATIVE(*code))
		return component == PL_PAPI_CPU ? next_native(code, modifier) :
						  next_sensor(code, modifier, component);
	return IS_USER_DEFINED(*code) ? PAPI_ENOEVNT : pl_papi_error(PAPI_EINVAL);
}

int PAPI_enum_event(int *code, int modifier)
{
	return PAPI_enum_cmp_event(code, modifier,
				   code ? pl_papi_component_of(*code) : PL_PAPI_CPU);
}

/* Fills in `derived` and `postfix`, from which tools compute a derived event themselves. */
static void describe_formula(const struct pl_event *event, PAPI_event_info_t *info)
{
	bool adds = true, subtracts = event->terms[0].factor == 1;
	size_t length = 0;

	for (unsigned int i = 0; i < event->nr_terms; i++) {
		adds &= event->terms[i].factor == 1;
		subtracts &= !i || event->terms[i].factor == -1;
	}
	if (adds || subtracts) {
		PL_PAPI_COPY(info->derived, event->nr_terms == 1 ? "NOT_DERIVED" :
					    adds		 ? "DERIVED_ADD" :
								   "DERIVED_SUB");
		return;
	}
	PL_PAPI_COPY(info->derived, "DERIVED_POSTFIX");
	for (unsigned int i = 0; i < event->nr_terms; i++) {
		int factor = event->terms[i].factor;
		char times[16] = "";

		if (abs(factor) != 1)
			snprintf(times, sizeof(times), "%d|*|", abs(factor));
		length += (size_t)snprintf(info->postfix + length, sizeof(info->postfix) - length,
					   "%sN%u|%s%s", !i && factor < 0 ? "0|" : "", i, times,
					   factor < 0 ? "-|" :
					   i	      ? "+|" :
							"");
	}
}

/* A count of 0 says that a preset is not available. */
static void describe_preset(size_t index, bool available, PAPI_event_info_t *info)
{
	const struct pl_preset *preset = pl_preset_at(index);
	struct pl_preset_recipe recipe;

	PL_PAPI_COPY(info->symbol, preset->name);
	PL_PAPI_COPY(info->short_descr, preset->label);
	PL_PAPI_COPY(info->long_descr, preset->description);
	PL_PAPI_COPY(info->derived, "NOT_DERIVED");
	info->event_type = type_of(preset);
	if (!available || pl_preset_resolve(index, &recipe) != 0)
		return;
	describe_formula(&recipe.event, info);
	PL_PAPI_COPY(info->note, recipe.note);
	info->count = recipe.event.nr_terms;
	for (unsigned int i = 0; i < info->count; i++) {
		PL_PAPI_COPY(info->name[i], recipe.term_names[i]);
		pl_papi_code_of(info->name[i], (int *)&info->code[i]);
	}
}

static void describe_native(int code, PAPI_event_info_t *info)
{
	struct pl_papi_native native = native_of(code);
	struct pl_event event;
	const struct pl_counter *counter =
		pl_papi_resolve(code, &event) == PAPI_OK ? &event.terms[0].counter : NULL;
	bool software = counter && counter->parts[0].type == PERF_TYPE_SOFTWARE;

	PL_PAPI_COPY(info->symbol, native.name);
	PL_PAPI_COPY(info->short_descr, native.description);
	/* Tools look for these words to find a unit mask's own description, and software events. */
	snprintf(info->long_descr, sizeof(info->long_descr), "%s%s%s",
		 native.is_umask ? "masks:" : "", native.description,
		 software ? " (PERF_COUNT_SW)" : "");
	if (counter)
		PL_PAPI_COPY(info->units, pl_counter_is_time(counter) ? "ns" : event.unit);
}

static void describe_sensor(const struct pl_papi_sensor *sensor, PAPI_event_info_t *info)
{
	PL_PAPI_COPY(info->symbol, sensor->name);
	PL_PAPI_COPY(info->long_descr, sensor->description);
	PL_PAPI_COPY(info->units, sensor->units);
	info->data_type = sensor->data_type;
	info->value_type =
		sensor->cumulative ? PAPI_VALUETYPE_RUNNING_SUM : PAPI_VALUETYPE_ABSOLUTE;
}

static void note_estimate(PAPI_event_info_t *info)
{
	snprintf(info->note, sizeof(info->note), "Estimated: %s, so this is CPU time at %.2f GHz.",
		 pl_papi_why_estimated(), (double)pl_papi_hz() / NS_PER_S);
}

int PAPI_get_event_info(int code, PAPI_event_info_t *info)
{
	int preset = pl_papi_preset_index(code),
	    err = info ? pl_papi_check_code(code) : PAPI_EINVAL;
	struct pl_formula formula = { 0 };

	if (err)
		return pl_papi_error(err == PAPI_ENOEVNT && !IS_NATIVE(code) ? PAPI_ENOTPRESET :
									       err);

	const struct pl_papi_sensor *sensor = pl_papi_sensor(code);
	int verdict = pl_papi_try(code, &formula);

	memset(info, 0, sizeof(*info));
	info->event_code = (unsigned int)code;
	info->component_index = pl_papi_component_of(code);
	if (preset >= 0)
		describe_preset((size_t)preset, verdict == PAPI_OK, info);
	else if (sensor)
		describe_sensor(sensor, info);
	else
		describe_native(code, info);
	if (formula.rate)
		note_estimate(info);
	if (pl_formula_is_simulated(&formula))
		PL_PAPI_COPY(info->note, PL_NOTE_SIMULATED);
	if (verdict == PAPI_EPERM)
		PL_PAPI_COPY(info->note, "The kernel denies it to this process.");
	return PAPI_OK;
}
