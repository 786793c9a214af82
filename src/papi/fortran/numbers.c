/* The Fortran subroutines that pass numbers only. `check` gets the result of the C function. */
#include "papi/fortran/subroutine.h"

#include <stdatomic.h>
#include <stddef.h>

/* The library */

SUBROUTINE(library_init, LIBRARY_INIT, int *check)
{
	*check = PAPI_library_init(*check);
}

SUBROUTINE(shutdown, SHUTDOWN, void)
{
	PAPI_shutdown();
}

SUBROUTINE(is_initialized, IS_INITIALIZED, int *level)
{
	*level = PAPI_is_initialized();
}

SUBROUTINE(set_debug, SET_DEBUG, const int *level, int *check)
{
	*check = PAPI_set_debug(*level);
}

SUBROUTINE(multiplex_init, MULTIPLEX_INIT, int *check)
{
	*check = PAPI_multiplex_init();
}

SUBROUTINE(num_hwctrs, NUM_HWCTRS, int *count)
{
	*count = PAPI_num_hwctrs();
}

SUBROUTINE(num_cmp_hwctrs, NUM_CMP_HWCTRS, const int *component, int *count)
{
	*count = PAPI_num_cmp_hwctrs(*component);
}

SUBROUTINE(query_event, QUERY_EVENT, const int *event, int *check)
{
	*check = PAPI_query_event(*event);
}

SUBROUTINE(enum_event, ENUM_EVENT, int *event, const int *modifier, int *check)
{
	*check = PAPI_enum_event(event, *modifier);
}

SUBROUTINE(set_domain, SET_DOMAIN, const int *domain, int *check)
{
	*check = PAPI_set_domain(*domain);
}

SUBROUTINE(set_cmp_domain, SET_CMP_DOMAIN, const int *domain, const int *component, int *check)
{
	*check = PAPI_set_cmp_domain(*domain, *component);
}

SUBROUTINE(set_granularity, SET_GRANULARITY, const int *granularity, int *check)
{
	*check = PAPI_set_granularity(*granularity);
}

SUBROUTINE(set_cmp_granularity, SET_CMP_GRANULARITY, const int *granularity, const int *component,
	   int *check)
{
	*check = PAPI_set_cmp_granularity(*granularity, *component);
}

SUBROUTINE(get_clockrate, GET_CLOCKRATE, int *mhz)
{
	*mhz = PAPI_get_opt(PAPI_CLOCKRATE, NULL);
}

SUBROUTINE(get_dmem_info, GET_DMEM_INFO, PAPI_dmem_info_t *info, int *check)
{
	*check = PAPI_get_dmem_info(info);
}

/* Event sets */

static atomic_int default_inherit = PAPI_INHERIT_NONE;

/* This names no set, so it applies to those that Fortran code creates from now on. */
SUBROUTINE(set_inherit, SET_INHERIT, const int *inherit, int *check)
{
	if (*inherit != PAPI_INHERIT_NONE && *inherit != PAPI_INHERIT_ALL) {
		*check = PAPI_EINVAL;
		return;
	}
	default_inherit = *inherit;
	*check = PAPI_OK;
}

static int make_inherited(int set)
{
	PAPI_option_t option = { .inherit = { .eventset = set, .inherit = PAPI_INHERIT_ALL } };
	int result = PAPI_assign_eventset_component(set, 0);

	return result == PAPI_OK ? PAPI_set_opt(PAPI_INHERIT, &option) : result;
}

SUBROUTINE(create_eventset, CREATE_EVENTSET, int *set, int *check)
{
	*check = PAPI_create_eventset(set);
	if (*check != PAPI_OK || default_inherit == PAPI_INHERIT_NONE)
		return;
	*check = make_inherited(*set);
	if (*check != PAPI_OK)
		PAPI_destroy_eventset(set);
}

SUBROUTINE(cleanup_eventset, CLEANUP_EVENTSET, const int *set, int *check)
{
	*check = PAPI_cleanup_eventset(*set);
}

SUBROUTINE(destroy_eventset, DESTROY_EVENTSET, int *set, int *check)
{
	*check = PAPI_destroy_eventset(set);
}

SUBROUTINE(assign_eventset_component, ASSIGN_EVENTSET_COMPONENT, const int *set,
	   const int *component, int *check)
{
	*check = PAPI_assign_eventset_component(*set, *component);
}

SUBROUTINE(add_event, ADD_EVENT, const int *set, const int *event, int *check)
{
	*check = PAPI_add_event(*set, *event);
}

SUBROUTINE(add_events, ADD_EVENTS, const int *set, int *events, const int *count, int *check)
{
	*check = PAPI_add_events(*set, events, *count);
}

SUBROUTINE(remove_event, REMOVE_EVENT, const int *set, const int *event, int *check)
{
	*check = PAPI_remove_event(*set, *event);
}

SUBROUTINE(remove_events, REMOVE_EVENTS, const int *set, int *events, const int *count, int *check)
{
	*check = PAPI_remove_events(*set, events, *count);
}

SUBROUTINE(num_events, NUM_EVENTS, const int *set, int *count)
{
	*count = PAPI_num_events(*set);
}

SUBROUTINE(list_events, LIST_EVENTS, const int *set, int *events, int *count, int *check)
{
	*check = PAPI_list_events(*set, events, count);
}

SUBROUTINE(state, STATE, const int *set, int *status, int *check)
{
	*check = PAPI_state(*set, status);
}

SUBROUTINE(set_multiplex, SET_MULTIPLEX, const int *set, int *check)
{
	*check = PAPI_set_multiplex(*set);
}

SUBROUTINE(get_multiplex, GET_MULTIPLEX, const int *set, int *check)
{
	*check = PAPI_get_multiplex(*set);
}

SUBROUTINE(set_event_domain, SET_EVENT_DOMAIN, const int *set, const int *domain, int *check)
{
	PAPI_option_t option = { .domain = { .eventset = *set, .domain = *domain } };

	*check = PAPI_set_opt(PAPI_DOMAIN, &option);
}

/* PAPI_get_opt() gives a default as its result, which is negative for an error. */
static int get_default(int option, int *value)
{
	int result = PAPI_get_opt(option, NULL);

	if (result < 0)
		return result;
	*value = result;
	return PAPI_OK;
}

SUBROUTINE(get_domain, GET_DOMAIN, const int *set, int *domain, const int *mode, int *check)
{
	PAPI_option_t option = { .domain.eventset = *set };

	if (*mode == PAPI_DEFDOM) {
		*check = get_default(*mode, domain);
	} else if (*mode == PAPI_DOMAIN) {
		*check = PAPI_get_opt(*mode, &option);
		if (*check == PAPI_OK)
			*domain = option.domain.domain;
	} else {
		*check = PAPI_EINVAL;
	}
}

SUBROUTINE(get_granularity, GET_GRANULARITY, const int *set, int *granularity, const int *mode,
	   int *check)
{
	PAPI_option_t option = { .granularity.eventset = *set };

	if (*mode == PAPI_DEFGRN) {
		*check = get_default(*mode, granularity);
	} else if (*mode == PAPI_GRANUL) {
		*check = PAPI_get_opt(*mode, &option);
		if (*check == PAPI_OK)
			*granularity = option.granularity.granularity;
	} else {
		*check = PAPI_EINVAL;
	}
}

/* Counting */

SUBROUTINE(start, START, const int *set, int *check)
{
	*check = PAPI_start(*set);
}

SUBROUTINE(stop, STOP, const int *set, long long *values, int *check)
{
	*check = PAPI_stop(*set, values);
}

SUBROUTINE(read, READ, const int *set, long long *values, int *check)
{
	*check = PAPI_read(*set, values);
}

SUBROUTINE(read_ts, READ_TS, const int *set, long long *values, long long *cycles, int *check)
{
	*check = PAPI_read_ts(*set, values, cycles);
}

SUBROUTINE(accum, ACCUM, const int *set, long long *values, int *check)
{
	*check = PAPI_accum(*set, values);
}

SUBROUTINE(reset, RESET, const int *set, int *check)
{
	*check = PAPI_reset(*set);
}

SUBROUTINE(write, WRITE, const int *set, long long *values, int *check)
{
	*check = PAPI_write(*set, values);
}

SUBROUTINE(hl_stop, HL_STOP, int *check)
{
	*check = PAPI_hl_stop();
}

/* Threads */

SUBROUTINE(thread_init, THREAD_INIT, unsigned long (*identify)(void), int *check)
{
	*check = PAPI_thread_init(identify);
}

SUBROUTINE(thread_id, THREAD_ID, unsigned long *id)
{
	*id = PAPI_thread_id();
}

SUBROUTINE(register_thread, REGISTER_THREAD, int *check)
{
	*check = PAPI_register_thread();
}

SUBROUTINE(unregister_thread, UNREGISTER_THREAD, int *check)
{
	*check = PAPI_unregister_thread();
}

/* PAPI exports this misspelling too. */
SUBROUTINE(unregster_thread, UNREGSTER_THREAD, int *check)
{
	*check = PAPI_unregister_thread();
}

SUBROUTINE(lock, LOCK, const int *lock, int *check)
{
	*check = PAPI_lock(*lock);
}

SUBROUTINE(unlock, UNLOCK, const int *lock, int *check)
{
	*check = PAPI_unlock(*lock);
}

/* Clocks and rates */

SUBROUTINE(get_real_cyc, GET_REAL_CYC, long long *time)
{
	*time = PAPI_get_real_cyc();
}

SUBROUTINE(get_real_nsec, GET_REAL_NSEC, long long *time)
{
	*time = PAPI_get_real_nsec();
}

SUBROUTINE(get_real_usec, GET_REAL_USEC, long long *time)
{
	*time = PAPI_get_real_usec();
}

SUBROUTINE(get_virt_cyc, GET_VIRT_CYC, long long *time)
{
	*time = PAPI_get_virt_cyc();
}

SUBROUTINE(get_virt_nsec, GET_VIRT_NSEC, long long *time)
{
	*time = PAPI_get_virt_nsec();
}

SUBROUTINE(get_virt_usec, GET_VIRT_USEC, long long *time)
{
	*time = PAPI_get_virt_usec();
}

SUBROUTINE(flips_rate, FLIPS_RATE, const int *event, float *real_time, float *cpu_time,
	   long long *count, float *rate, int *check)
{
	*check = PAPI_flips_rate(*event, real_time, cpu_time, count, rate);
}

SUBROUTINE(flops_rate, FLOPS_RATE, const int *event, float *real_time, float *cpu_time,
	   long long *count, float *rate, int *check)
{
	*check = PAPI_flops_rate(*event, real_time, cpu_time, count, rate);
}

SUBROUTINE(ipc, IPC, float *real_time, float *cpu_time, long long *count, float *rate, int *check)
{
	*check = PAPI_ipc(real_time, cpu_time, count, rate);
}

SUBROUTINE(epc, EPC, const int *event, float *real_time, float *cpu_time,
	   long long *reference_cycles, long long *core_cycles, long long *count, float *rate,
	   int *check)
{
	*check = PAPI_epc(*event, real_time, cpu_time, reference_cycles, core_cycles, count, rate);
}

SUBROUTINE(rate_stop, RATE_STOP, int *check)
{
	*check = PAPI_rate_stop();
}

/* What PAPI 6.0 removed */

SUBROUTINE(num_counters, NUM_COUNTERS, int *count)
{
	*count = PAPI_num_counters();
}

SUBROUTINE(start_counters, START_COUNTERS, int *events, const int *count, int *check)
{
	*check = PAPI_start_counters(events, *count);
}

SUBROUTINE(read_counters, READ_COUNTERS, long long *values, const int *count, int *check)
{
	*check = PAPI_read_counters(values, *count);
}

SUBROUTINE(accum_counters, ACCUM_COUNTERS, long long *values, const int *count, int *check)
{
	*check = PAPI_accum_counters(values, *count);
}

SUBROUTINE(stop_counters, STOP_COUNTERS, long long *values, const int *count, int *check)
{
	*check = PAPI_stop_counters(values, *count);
}

SUBROUTINE(flips, FLIPS, float *real_time, float *cpu_time, long long *count, float *rate,
	   int *check)
{
	*check = PAPI_flips(real_time, cpu_time, count, rate);
}

SUBROUTINE(flops, FLOPS, float *real_time, float *cpu_time, long long *count, float *rate,
	   int *check)
{
	*check = PAPI_flops(real_time, cpu_time, count, rate);
}

/* PAPI exports these three in mixed case, where it meant capitals. */
extern typeof(papif_num_hwctrs) PAPIF_num_hwctrs __attribute__((alias("papif_num_hwctrs")));
extern typeof(papif_num_cmp_hwctrs) PAPIF_num_cmp_hwctrs
	__attribute__((alias("papif_num_cmp_hwctrs")));
extern typeof(papif_unlock) PAPIF_unlock __attribute__((alias("papif_unlock")));
