/*
 * PAPI's interface, as perfloom implements it.
 *
 * Unless its comment says otherwise, a function needs PAPI_library_init() first, and gives PAPI_OK
 * or one of the negative PAPI_E codes. An array of values has an element for each event of the
 * set, in the order in which they were added.
 *
 * The layouts and constants are those of libpapi.so.7.3. To build for an older soname, define
 * PERFLOOM_PAPI_ABI as 70, 71 or 72.
 */
#ifndef _PAPI
#define _PAPI

/* Programs rely on getting these from here. */
#include <limits.h>
#include <signal.h>
#include <sys/types.h>

/* Build systems search for the first line as text: it must keep its form, and have no rival. */
/* clang-format off */
#define PAPI_VERSION PAPI_VERSION_NUMBER(7,3,0,0)
/* clang-format on */

#include "papiStdEventDefs.h"
#include "papi_constants.h"
#include "papi_devices.h"
#include "papi_types.h"
#include "papi_version.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The library */

/* Takes PAPI_VER_CURRENT, and gives it back on success. Any thread may call it, at any time. */
int PAPI_library_init(int version);
/* PAPI_NOT_INITED, or the PAPI_*_INITED bits. Needs no initialisation. */
int PAPI_is_initialized(void);
/* Destroys every event set. The library may be initialised again. */
void PAPI_shutdown(void);

/* A static text that must not be changed, or NULL for an unknown code. */
char *PAPI_strerror(int code);
/* Prints the latest error on stderr, after the prefix if there is one. */
void PAPI_perror(const char *prefix);
/* What an error does: PAPI_QUIET, PAPI_VERB_ECONT or PAPI_VERB_ESTOP. */
int PAPI_set_debug(int level);
#define PAPI_descr_error(code) PAPI_strerror(code)

/* An option that is one number comes back as the result, and then `value` may be NULL. */
int PAPI_get_opt(int option, PAPI_option_t *value);
int PAPI_get_cmp_opt(int option, PAPI_option_t *value, int component);
int PAPI_set_opt(int option, PAPI_option_t *value);

/* The defaults for event sets made later: PAPI_DOM_* bits, and one PAPI_GRN_* value. */
int PAPI_set_domain(int domain);
int PAPI_set_cmp_domain(int domain, int component);
int PAPI_set_granularity(int granularity);
int PAPI_set_cmp_granularity(int granularity, int component);

/* Components. They are numbered from 0, which is the CPU's. */

int PAPI_num_components(void);
/* The library owns the result. NULL if there is no such component. */
const PAPI_component_info_t *PAPI_get_component_info(int component);
/* These three give a component's number, or an error. */
int PAPI_get_component_index(const char *name);
int PAPI_get_event_component(int event);
int PAPI_get_eventset_component(int set);
#define PAPI_COMPONENT_INDEX(event) PAPI_get_event_component(event)
/* Only before PAPI_library_init(). */
int PAPI_disable_component(int component);
int PAPI_disable_component_by_name(const char *name);
/* How many events can count at once without multiplexing. */
int PAPI_num_hwctrs(void);
int PAPI_num_cmp_hwctrs(int component);

/* Events. The code of a native event holds for one process only. */

/* PAPI_OK if the event can be counted here. */
int PAPI_query_event(int event);
int PAPI_query_named_event(const char *name);
int PAPI_event_name_to_code(const char *name, int *event);
/* `name` has room for PAPI_MAX_STR_LEN bytes. */
int PAPI_event_code_to_name(int event, char *name);
int PAPI_get_event_info(int event, PAPI_event_info_t *info);
/*
 * Moves `event` to the next one that the modifier admits, and fails after the last. A walk starts
 * from PAPI_PRESET_MASK or PAPI_NATIVE_MASK, with PAPI_ENUM_FIRST.
 */
int PAPI_enum_event(int *event, int modifier);
int PAPI_enum_cmp_event(int *event, int modifier, int component);

/* Making an event set. It must be stopped while it is changed. */

/* `*set` must be PAPI_NULL. */
int PAPI_create_eventset(int *set);
/* Removes all events. */
int PAPI_cleanup_eventset(int set);
/* The set must be empty. `*set` becomes PAPI_NULL. */
int PAPI_destroy_eventset(int *set);
/* Needed before an option is set on an empty set; otherwise the first event does it. */
int PAPI_assign_eventset_component(int set, int component);

int PAPI_add_event(int set, int event);
int PAPI_add_named_event(int set, const char *name);
int PAPI_remove_event(int set, int event);
int PAPI_remove_named_event(int set, const char *name);
/* A positive result says how many were done before one failed. */
int PAPI_add_events(int set, int *events, int count);
int PAPI_remove_events(int set, int *events, int count);

/* Gives the number of events, or an error. */
int PAPI_num_events(int set);
/* `*count` is the room in `events` on entry, and the number of events on return. */
int PAPI_list_events(int set, int *events, int *count);
/* PAPI_STOPPED or PAPI_RUNNING, with bits such as PAPI_OVERFLOWING. */
int PAPI_state(int set, int *status);

/* Makes the set count another thread or process. */
int PAPI_attach(int set, unsigned long tid);
int PAPI_detach(int set);

int PAPI_multiplex_init(void);
/* Lets the set have more events than there are counters. Its values are then scaled. */
int PAPI_set_multiplex(int set);
/* Positive if the set is multiplexed, 0 if not, or an error. */
int PAPI_get_multiplex(int set);

/* Counting */

/* Counts from zero. */
int PAPI_start(int set);
/* `values` may be NULL. */
int PAPI_stop(int set, long long *values);
int PAPI_read(int set, long long *values);
/* Also gives the time of the reading, as PAPI_get_real_cyc() does. */
int PAPI_read_ts(int set, long long *values, long long *cycles);
/* Adds the counts to `values`, and resets them. */
int PAPI_accum(int set, long long *values);
int PAPI_reset(int set);
int PAPI_write(int set, long long *values);

/* Sampling. A threshold of 0 turns it off for the event. */

/* Has `handler` called, from a signal handler, each time the event advances by `threshold`. */
int PAPI_overflow(int set, int event, int threshold, int flags, PAPI_overflow_handler_t handler);
/* Turns a handler's vector into positions in the set. `*count` is as for PAPI_list_events(). */
int PAPI_get_overflow_event_index(int set, long long vector, int *positions, int *count);
/* Keeps a histogram of the program counter, as profil(3) does. The buffer must outlive the use. */
int PAPI_profil(void *buffer, unsigned size, vptr_t offset, unsigned scale, int set, int event,
		int threshold, int flags);
/* The same for several ranges of code. The array too must outlive the use. */
int PAPI_sprofil(PAPI_sprofil_t *ranges, int count, int set, int event, int threshold, int flags);

/* Threads */

/* `identify` gives the ids that PAPI_thread_id() and PAPI_list_threads() report. */
int PAPI_thread_init(unsigned long (*identify)(void));
unsigned long PAPI_thread_id(void);
int PAPI_register_thread(void);
int PAPI_unregister_thread(void);
/* `*count` is as for PAPI_list_events(). `ids` may be NULL, to ask for the number. */
int PAPI_list_threads(unsigned long *ids, int *count);
/* The tag is PAPI_USR1_TLS or PAPI_USR2_TLS. */
int PAPI_set_thr_specific(int tag, void *value);
/* With PAPI_TLS_ALL_THREADS in the tag, `value` points to a PAPI_all_thr_spec_t instead. */
int PAPI_get_thr_specific(int tag, void **value);
/* PAPI_USR1_LOCK or PAPI_USR2_LOCK. They are not recursive. */
int PAPI_lock(int lock);
int PAPI_unlock(int lock);

/* Clocks, from an arbitrary origin. Virtual time is the CPU time of the calling thread. */

long long PAPI_get_real_cyc(void);
long long PAPI_get_real_nsec(void);
long long PAPI_get_real_usec(void);
long long PAPI_get_virt_cyc(void);
long long PAPI_get_virt_nsec(void);
long long PAPI_get_virt_usec(void);

/* The machine and the process. The library owns what a result points to; NULL is a failure. */

const PAPI_hw_info_t *PAPI_get_hardware_info(void);
const PAPI_exe_info_t *PAPI_get_executable_info(void);
/* The result holds until the next call. */
const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void);
int PAPI_get_dmem_info(PAPI_dmem_info_t *info);

/* Each call gives the next type of device among the PAPI_DEV_TYPE_ENUM__* bits, until it fails. */
int PAPI_enum_dev_type(int modifier, void **handle);
/* The attribute's name says what `value` points to; for CHAR it is a `const char *`. */
int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attribute, void *value);
int PAPI_get_dev_attr(void *handle, int device, PAPI_dev_attr_e attribute, void *value);

/*
 * Rates. These initialise the library. A thread's first call starts counting and gives zeroes;
 * each later one covers the time since the call before. Times are in seconds.
 */

int PAPI_flips_rate(int event, float *real_time, float *cpu_time, long long *instructions,
		    float *mflips);
int PAPI_flops_rate(int event, float *real_time, float *cpu_time, long long *operations,
		    float *mflops);
int PAPI_ipc(float *real_time, float *cpu_time, long long *instructions, float *ipc);
/* Events per cycle. The event 0 stands for instructions. */
int PAPI_epc(int event, float *real_time, float *cpu_time, long long *reference_cycles,
	     long long *core_cycles, long long *count, float *epc);
int PAPI_rate_stop(void);

/* Regions. These initialise the library, count what PAPI_EVENTS names, and report at exit. */

int PAPI_hl_region_begin(const char *region);
/* Records the counts so far in an open region. */
int PAPI_hl_read(const char *region);
int PAPI_hl_region_end(const char *region);
/* Frees the calling thread's counters for other uses. */
int PAPI_hl_stop(void);

/* What PAPI 6.0 removed. These initialise the library, and use one hidden set for each thread. */

int PAPI_num_counters(void);
int PAPI_start_counters(int *events, int count);
/* Both reset the counts. */
int PAPI_read_counters(long long *values, int count);
int PAPI_accum_counters(long long *values, int count);
int PAPI_stop_counters(long long *values, int count);
int PAPI_flips(float *real_time, float *cpu_time, long long *instructions, float *mflips);
int PAPI_flops(float *real_time, float *cpu_time, long long *operations, float *mflops);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
