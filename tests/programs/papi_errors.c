/* PAPI's error codes in PAPI's situations. It has to pass with PAPI's own library too. */
#include <papi.h>
#include <pthread.h>
#include <string.h>

#include "work.h"

#define EXPECT(expected, call) expect(expected, call, #call, __LINE__)

#define NO_SUCH_THREAD (1 << 23) /* above the kernel's highest pid_max */

static int failures, clock_code, faults_code;
static long long values[4];

static void expect(int expected, int result, const char *call, int line)
{
	if (result != expected)
		printf("line %d: %s gave %d, not %d\n", line, call, result, expected);
	failures += result != expected;
}

/*
 * For an unknown name, PAPI 7.2 gives the error of its last component. We give the documented one.
 */
static int unknown(int result)
{
	return getenv("IS_PEER") && result == PAPI_ECMP ? PAPI_ENOEVNT : result;
}

static void handler(int set, void *pc, long long vector, void *context)
{
}

static void before_init(void)
{
	int code;

	EXPECT(PAPI_NOT_INITED, PAPI_is_initialized());
	EXPECT(PAPI_ENOINIT, PAPI_event_name_to_code("PAPI_TOT_CYC", &code));
	EXPECT(PAPI_ENOINIT, PAPI_thread_init(pthread_self));
	EXPECT(PAPI_ENOINIT, PAPI_set_domain(PAPI_DOM_USER));
	EXPECT(PAPI_EINVAL, PAPI_library_init(1));
	EXPECT(PAPI_VER_CURRENT, PAPI_library_init(PAPI_VER_CURRENT));
	EXPECT(PAPI_VER_CURRENT, PAPI_library_init(PAPI_VER_CURRENT));
	EXPECT(PAPI_LOW_LEVEL_INITED, PAPI_is_initialized());
}

static void with_names(void)
{
	char name[PAPI_MAX_STR_LEN];
	PAPI_event_info_t info;
	int code;

	EXPECT(PAPI_ENOEVNT, unknown(PAPI_event_name_to_code("no such event", &code)));
	EXPECT(PAPI_EINVAL, PAPI_event_name_to_code(NULL, &code));
	EXPECT(PAPI_OK, PAPI_event_name_to_code("PAPI_TOT_INS", &code));
	EXPECT(PAPI_TOT_INS, code);
	EXPECT(PAPI_OK, PAPI_event_code_to_name(PAPI_L1_DCM, name));
	EXPECT(0, strcmp(name, "PAPI_L1_DCM"));
	EXPECT(PAPI_ENOEVNT, PAPI_event_code_to_name(5, name));
	EXPECT(PAPI_ENOTPRESET, PAPI_event_code_to_name(PAPI_PRESET_MASK | 5000, name));
	EXPECT(PAPI_ENOEVNT, PAPI_event_code_to_name(PAPI_NATIVE_MASK | 50000, name));
	EXPECT(PAPI_EINVAL, PAPI_get_event_info(PAPI_TOT_CYC, NULL));
	EXPECT(PAPI_ENOTPRESET, PAPI_get_event_info(5, &info));
	EXPECT(PAPI_ENOEVNT, PAPI_query_event(PAPI_CSR_FAL));
	EXPECT(PAPI_OK, PAPI_query_event(clock_code));
	code = clock_code;
	EXPECT(PAPI_EINVAL, PAPI_enum_event(&code, PAPI_NTV_ENUM_GROUPS));
	EXPECT(0, PAPI_get_event_component(clock_code));
	EXPECT(0, PAPI_get_component_index("perf_event"));
	EXPECT(PAPI_ENOCMP, PAPI_get_component_index("none"));
	EXPECT(1, PAPI_strerror(1) == NULL && PAPI_strerror(-1000) == NULL &&
			  PAPI_strerror(PAPI_EPERM));
}

static void with_no_set(void)
{
	int none = 12345, count = 1, state;

	EXPECT(PAPI_EINVAL, PAPI_create_eventset(&none));
	EXPECT(PAPI_EINVAL, PAPI_create_eventset(NULL));
	EXPECT(PAPI_ENOEVST, PAPI_destroy_eventset(&none));
	EXPECT(PAPI_ENOEVST, PAPI_add_event(none, clock_code));
	EXPECT(PAPI_ENOEVST, PAPI_start(PAPI_NULL));
	EXPECT(PAPI_ENOEVST, PAPI_read(none, values));
	EXPECT(PAPI_ENOEVST, PAPI_stop(none, values));
	EXPECT(PAPI_ENOEVST, PAPI_state(none, &state));
	EXPECT(PAPI_ENOEVST, PAPI_list_events(none, &state, &count));
	EXPECT(PAPI_ENOEVST, PAPI_cleanup_eventset(none));
	EXPECT(PAPI_ENOEVST, PAPI_set_multiplex(none));

	EXPECT(PAPI_EINVAL, PAPI_set_debug(9));
	EXPECT(PAPI_EINVAL, PAPI_set_domain(0));
	EXPECT(PAPI_ENOSUPP, PAPI_set_domain(PAPI_DOM_USER | PAPI_DOM_OTHER));
	EXPECT(PAPI_EINVAL, PAPI_set_granularity(0));
	EXPECT(PAPI_EMISC, (int)PAPI_thread_id());
}

static void with_an_empty_set(int set)
{
	EXPECT(0, PAPI_num_events(set));
	EXPECT(PAPI_ENOCMP, PAPI_start(set));
	EXPECT(PAPI_ENOCMP, PAPI_read(set, values));
	EXPECT(PAPI_ENOCMP, PAPI_stop(set, values));
	EXPECT(PAPI_ENOCMP, PAPI_reset(set));
	EXPECT(PAPI_ENOCMP, PAPI_set_multiplex(set));
	EXPECT(PAPI_ENOCMP, PAPI_attach(set, (unsigned long)getpid()));
	EXPECT(PAPI_ENOCMP, PAPI_overflow(set, clock_code, 1000000, 0, handler));
	EXPECT(PAPI_ENOCMP, PAPI_get_eventset_component(set));
	EXPECT(PAPI_ENOCMP, PAPI_assign_eventset_component(set, 99));
	EXPECT(PAPI_EINVAL, PAPI_add_event(set, 5));
	EXPECT(PAPI_ENOEVNT, PAPI_add_event(set, PAPI_CSR_FAL));
	EXPECT(0, PAPI_get_eventset_component(set));
	EXPECT(PAPI_OK, PAPI_read(set, values));
	EXPECT(PAPI_OK, PAPI_accum(set, values));
	EXPECT(PAPI_EINVAL, PAPI_read(set, NULL));
	EXPECT(PAPI_EINVAL_DOM,
	       PAPI_set_opt(PAPI_DOMAIN, &(PAPI_option_t){ .domain.eventset = set }));
	EXPECT(PAPI_ESYS, PAPI_attach(set, NO_SUCH_THREAD));
	EXPECT(PAPI_ENOEVNT, unknown(PAPI_add_named_event(set, "no such event")));
	EXPECT(PAPI_EINVAL, PAPI_remove_event(set, clock_code));
}

static void with_a_stopped_set(int set)
{
	int codes[] = { clock_code, PAPI_CSR_FAL }, count = 0, state;

	EXPECT(1, PAPI_add_events(set, codes, 2));
	EXPECT(PAPI_EINVAL, PAPI_add_events(set, codes, 0));
	EXPECT(PAPI_ECNFLCT, PAPI_add_event(set, clock_code));
	EXPECT(PAPI_OK, PAPI_add_event(set, faults_code));
	EXPECT(PAPI_OK, PAPI_list_events(set, NULL, &count));
	EXPECT(2, count);
	EXPECT(PAPI_OK, PAPI_remove_event(set, faults_code));
	EXPECT(PAPI_ENOTRUN, PAPI_stop(set, values));
	EXPECT(PAPI_EINVAL, PAPI_read(set, NULL));
	EXPECT(PAPI_EINVAL, PAPI_destroy_eventset(&set));
	EXPECT(PAPI_EINVAL, PAPI_assign_eventset_component(set, 0));
	EXPECT(PAPI_EINVAL, PAPI_detach(set));
	EXPECT(PAPI_ENOEVNT, PAPI_overflow(set, faults_code, 100, 0, handler));
	EXPECT(PAPI_EINVAL, PAPI_overflow(set, clock_code, -1, 0, handler));
	EXPECT(PAPI_EINVAL, PAPI_overflow(set, clock_code, 0, 0, handler));
	EXPECT(PAPI_EINVAL, PAPI_overflow(set, clock_code, 1000000, 0, NULL));
	EXPECT(PAPI_EINVAL, PAPI_profil(values, sizeof(values), (vptr_t)values, 0x20001, set,
					clock_code, 1000000, 0));
	EXPECT(PAPI_OK, PAPI_overflow(set, clock_code, 1000000, 0, handler));
	EXPECT(PAPI_OK, PAPI_state(set, &state));
	EXPECT(PAPI_STOPPED | PAPI_OVERFLOWING, state);
	EXPECT(PAPI_OK, PAPI_overflow(set, clock_code, 0, 0, handler));
}

static void with_a_running_set(int set)
{
	int second = PAPI_NULL, state;

	EXPECT(PAPI_OK, PAPI_create_eventset(&second));
	EXPECT(PAPI_OK, PAPI_add_event(second, faults_code));
	EXPECT(PAPI_OK, PAPI_start(set));
	EXPECT(PAPI_EISRUN, PAPI_start(set));
	EXPECT(PAPI_EISRUN, PAPI_start(second));
	EXPECT(PAPI_EISRUN, PAPI_add_event(set, faults_code));
	EXPECT(PAPI_EISRUN, PAPI_remove_event(set, clock_code));
	EXPECT(PAPI_EISRUN, PAPI_cleanup_eventset(set));
	EXPECT(PAPI_EISRUN, PAPI_destroy_eventset(&set));
	EXPECT(PAPI_EISRUN, PAPI_set_multiplex(set));
	EXPECT(PAPI_EISRUN, PAPI_overflow(set, clock_code, 1000000, 0, handler));
	EXPECT(PAPI_OK, PAPI_state(set, &state));
	EXPECT(PAPI_RUNNING, state);
	burn_ms(20);
	EXPECT(PAPI_OK, PAPI_stop(set, NULL));
	EXPECT(PAPI_OK, PAPI_read(set, values));
	EXPECT(1, values[0] > 18000000);

	EXPECT(PAPI_OK, PAPI_start(second));
	touch_pages(300);
	values[0] = 1000;
	EXPECT(PAPI_OK, PAPI_accum(second, values));
	EXPECT(13, (int)(values[0] / 100));
	EXPECT(PAPI_OK, PAPI_stop(second, values));
	EXPECT(0, (int)(values[0] / 100));
}

static int granularity_of(int set)
{
	PAPI_option_t option = { .granularity.eventset = set };

	EXPECT(PAPI_OK, PAPI_get_opt(PAPI_GRANUL, &option));
	return option.granularity.granularity;
}

/* A set takes the defaults as it gets its component, and not as it is created. */
static void with_changed_defaults(void)
{
	int early = PAPI_NULL, late = PAPI_NULL;

	EXPECT(PAPI_GRN_THR, PAPI_get_component_info(0)->default_granularity);
	EXPECT(PAPI_OK, PAPI_create_eventset(&early));
	EXPECT(PAPI_OK, PAPI_create_eventset(&late));
	EXPECT(PAPI_OK, PAPI_assign_eventset_component(early, 0));
	if (PAPI_set_granularity(PAPI_GRN_PROC) != PAPI_OK &&
	    PAPI_set_granularity(PAPI_GRN_SYS) != PAPI_OK)
		return;

	int changed = PAPI_get_opt(PAPI_DEFGRN, NULL);

	EXPECT(changed, PAPI_get_component_info(0)->default_granularity);
	EXPECT(PAPI_OK, PAPI_assign_eventset_component(late, 0));
	EXPECT(PAPI_GRN_THR, granularity_of(early));
	EXPECT(changed, granularity_of(late));
	EXPECT(PAPI_OK, PAPI_set_granularity(PAPI_GRN_THR));
}

static void *unregister_while_counting(void *unused)
{
	for (int round = 0; round < 2; round++) {
		int set = PAPI_NULL;

		EXPECT(PAPI_OK, PAPI_register_thread());
		EXPECT(PAPI_OK, PAPI_create_eventset(&set));
		EXPECT(PAPI_OK, PAPI_add_event(set, clock_code));
		EXPECT(PAPI_OK, PAPI_start(set));
		EXPECT(PAPI_OK, PAPI_unregister_thread());
	}
	return NULL;
}

static void with_a_thread(void)
{
	pthread_t thread;

	EXPECT(PAPI_OK, PAPI_thread_init(pthread_self));
	EXPECT(0, pthread_create(&thread, NULL, unregister_while_counting, NULL));
	EXPECT(0, pthread_join(thread, NULL));
}

int main(void)
{
	int set = PAPI_NULL;

	before_init();
	if (PAPI_event_name_to_code("perf::TASK-CLOCK", &clock_code) != PAPI_OK ||
	    PAPI_event_name_to_code("perf::PAGE-FAULTS", &faults_code) != PAPI_OK)
		return 77; /* a PAPI that does not know this CPU */
	with_names();
	with_no_set();
	with_changed_defaults();
	EXPECT(PAPI_OK, PAPI_create_eventset(&set));
	with_an_empty_set(set);
	with_a_stopped_set(set);
	with_a_running_set(set);
	EXPECT(PAPI_OK, PAPI_cleanup_eventset(set));
	EXPECT(PAPI_OK, PAPI_destroy_eventset(&set));
	EXPECT(PAPI_NULL, set);
	with_a_thread();
	PAPI_shutdown();
	EXPECT(PAPI_NOT_INITED, PAPI_is_initialized());
	return failures != 0;
}
