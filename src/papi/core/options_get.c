/* Reading settings. Some options answer with their result, and others fill in the argument. */
#include <signal.h>

#include "base/file.h"
#include "papi/core/eventset.h"
#include "papi/core/options.h"

/* Gives how long the kernel runs a multiplexed event at a time, or 0 if it does not say. */
static int multiplex_ns(void)
{
	long ms = 0;

	pl_read_number("/sys/bus/event_source/devices/cpu/perf_event_mux_interval_ms", &ms);
	return (int)ms * 1000000;
}

static int get_of_set(int handle, int option, PAPI_option_t *value)
{
	const struct pl_papi_set *set = pl_papi_set(handle);

	if (!set)
		return pl_papi_error(PAPI_ENOEVST);

	const struct pl_papi_settings *settings = &set->settings;

	switch (option) {
	case PAPI_DOMAIN:
		value->domain.domain = settings->domain;
		return PAPI_OK;
	case PAPI_GRANUL:
		value->granularity.granularity = settings->granularity;
		return PAPI_OK;
	case PAPI_INHERIT:
		value->inherit.inherit = settings->inherits;
		return PAPI_OK;
	case PAPI_MULTIPLEX:
		value->multiplex = (PAPI_multiplex_option_t){ handle, multiplex_ns() };
		return settings->multiplexed;
	case PAPI_CPU_ATTACH:
		value->cpu.cpu_num = (unsigned int)settings->cpu;
		return settings->on_cpu;
	default:
		value->attach.tid = (unsigned long)settings->attached;
		return (settings->attached != 0) == (option == PAPI_ATTACH);
	}
}

static int fill_in(int option, PAPI_option_t *value)
{
	switch (option) {
	case PAPI_DOMAIN:
		return get_of_set(value->domain.eventset, option, value);
	case PAPI_GRANUL:
		return get_of_set(value->granularity.eventset, option, value);
	case PAPI_INHERIT:
		return get_of_set(value->inherit.eventset, option, value);
	case PAPI_MULTIPLEX:
		return get_of_set(value->multiplex.eventset, option, value);
	case PAPI_CPU_ATTACH:
		return get_of_set(value->cpu.eventset, option, value);
	case PAPI_ATTACH:
	case PAPI_DETACH:
		return get_of_set(value->attach.eventset, option, value);
	case PAPI_DEBUG:
		value->debug = (PAPI_debug_option_t){ READ_ONCE(pl_papi_defaults.debug_level),
						      READ_ONCE(pl_papi_defaults.debug_handler) };
		return PAPI_OK;
	case PAPI_DEF_MPX_NS:
		value->multiplex.ns = multiplex_ns();
		return PAPI_OK;
	case PAPI_DEF_ITIMER:
	case PAPI_DEF_ITIMER_NS:
		value->itimer = (PAPI_itimer_option_t){ .itimer_sig = PL_PAPI_SIGNAL,
							.ns = PL_PAPI_POLL_NS };
		return PAPI_OK;
	case PAPI_PRELOAD:
		value->preload = (PAPI_preload_info_t){ "LD_PRELOAD", ' ', "LD_LIBRARY_PATH", ':' };
		return PAPI_OK;
	case PAPI_HWINFO:
		value->hw_info = (PAPI_hw_info_t *)PAPI_get_hardware_info();
		return PAPI_OK;
	case PAPI_EXEINFO:
		value->exe_info = (PAPI_exe_info_t *)PAPI_get_executable_info();
		return PAPI_OK;
	case PAPI_SHLIBINFO:
		value->shlib_info = (PAPI_shlib_info_t *)PAPI_get_shared_lib_info();
		return value->shlib_info ? PAPI_OK : pl_papi_error(PAPI_ENOMEM);
	default:
		return pl_papi_error(PAPI_EINVAL);
	}
}

static int get_of_component(int option, PAPI_option_t *value, int component)
{
	const PAPI_component_info_t *info = PAPI_get_component_info(component);

	if (!info)
		return pl_papi_error(PAPI_ENOMEM);
	if (option != PAPI_COMPONENTINFO)
		return option == PAPI_MAX_HWCTRS ? info->num_cntrs : info->num_mpx_cntrs;
	if (!value)
		return pl_papi_error(PAPI_EINVAL);
	value->cmp_info = (PAPI_component_info_t *)info;
	return PAPI_OK;
}

int PAPI_get_cmp_opt(int option, PAPI_option_t *value, int component)
{
	const PAPI_hw_info_t *hardware;
	bool of_cpu = component == PL_PAPI_CPU;

	if (!pl_papi_component(component))
		return pl_papi_error(PAPI_ECMP);
	if (option == PAPI_LIB_VERSION)
		return PAPI_VERSION;
	if (option != PAPI_DEBUG && !pl_papi_ready())
		return pl_papi_error(PAPI_ENOINIT);

	switch (option) {
	case PAPI_DEFDOM:
		return of_cpu ? READ_ONCE(pl_papi_defaults.domain) : PAPI_DOM_ALL;
	case PAPI_DEFGRN:
		return of_cpu ? READ_ONCE(pl_papi_defaults.granularity) : PAPI_GRN_SYS;
	case PAPI_MAX_HWCTRS:
	case PAPI_MAX_MPX_CTRS:
	case PAPI_COMPONENTINFO:
		return get_of_component(option, value, component);
	case PAPI_CLOCKRATE:
	case PAPI_MAX_CPUS:
		hardware = PAPI_get_hardware_info();
		if (!hardware)
			return pl_papi_error(PAPI_ENOMEM);
		return option == PAPI_CLOCKRATE ? hardware->cpu_max_mhz : hardware->ncpu;
	default:
		return value ? fill_in(option, value) : pl_papi_error(PAPI_EINVAL);
	}
}

int PAPI_get_opt(int option, PAPI_option_t *value)
{
	return PAPI_get_cmp_opt(option, value, PL_PAPI_CPU);
}

int PAPI_get_multiplex(int handle)
{
	const struct pl_papi_set *set = pl_papi_set(handle);

	return set ? set->settings.multiplexed : 0;
}
