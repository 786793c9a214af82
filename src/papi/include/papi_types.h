/* Part of papi.h: structures. Their tags are part of the ABI too, since C++ mangles them. */
#ifndef PERFLOOM_PAPI_TYPES_H
#define PERFLOOM_PAPI_TYPES_H

#include "papi_constants.h"

/* Macros, since programs write `unsigned long_long`. */
#define long_long long long
#define u_long_long unsigned long long

typedef void *vptr_t;
typedef unsigned long PAPI_thread_id_t;

/* `address` is the interrupted instruction, and `context` the signal's ucontext_t. */
typedef void (*PAPI_overflow_handler_t)(int set, void *address, long long vector, void *context);

/* Sees each error, and gives the code that the failing call returns. */
typedef int (*PAPI_debug_handler_t)(int code);

/* The caller supplies the arrays. `num` is their length on entry, and the part used on return. */
typedef struct _papi_all_thr_spec {
	int num;
	PAPI_thread_id_t *id;
	void **data;
} PAPI_all_thr_spec_t;

typedef struct _papi_sprofil {
	void *pr_base;	   /* the buckets */
	unsigned pr_size;  /* their size in bytes */
	vptr_t pr_off;	   /* the lowest address of the range */
	unsigned pr_scale; /* 65536 gives a bucket to every two bytes of code */
} PAPI_sprofil_t;

/* Events and components */

typedef struct event_info {
	unsigned int event_code;
	char symbol[PAPI_HUGE_STR_LEN];
	char short_descr[PAPI_MIN_STR_LEN];
	char long_descr[PAPI_HUGE_STR_LEN];
	int component_index;
	char units[PAPI_MIN_STR_LEN];
	int location;	 /* PAPI_LOCATION_* */
	int data_type;	 /* PAPI_DATATYPE_* */
	int value_type;	 /* PAPI_VALUETYPE_* */
	int timescope;	 /* PAPI_TIMESCOPE_* */
	int update_type; /* PAPI_UPDATETYPE_* */
	int update_freq;

	/* From here to the note: how a preset is made of native events. */
	unsigned int count;	 /* of `code` and `name`; 0 if the preset is not available */
	unsigned int event_type; /* PAPI_PRESET_BIT_* */
	char derived[PAPI_MIN_STR_LEN];
	char postfix[PAPI_2MAX_STR_LEN]; /* the formula, if `derived` is "DERIVED_POSTFIX" */
	unsigned int code[PAPI_MAX_INFO_TERMS];
	char name[PAPI_MAX_INFO_TERMS][PAPI_2MAX_STR_LEN];
	char note[PAPI_HUGE_STR_LEN]; /* says so if the values are estimates */
#if PERFLOOM_PAPI_ABI >= 72
	int num_quals;
	char quals[PAPI_MAX_COMP_QUALS][PAPI_HUGE_STR_LEN];
	char quals_descrs[PAPI_MAX_COMP_QUALS][PAPI_HUGE_STR_LEN];
#endif
} PAPI_event_info_t;

typedef struct _papi_component_option {
	char name[PAPI_MAX_STR_LEN];
	char short_name[PAPI_MIN_STR_LEN];
	char description[PAPI_MAX_STR_LEN];
	char version[PAPI_MIN_STR_LEN];
	char support_version[PAPI_MIN_STR_LEN];
	char kernel_version[PAPI_MIN_STR_LEN];
	char disabled_reason[PAPI_HUGE_STR_LEN];
	int disabled; /* 0, or an error code */
#if PERFLOOM_PAPI_ABI >= 72
	char partially_disabled_reason[PAPI_HUGE_STR_LEN];
	int partially_disabled;
#endif
	int initialized;
	int CmpIdx;
	int num_cntrs;
	int num_mpx_cntrs;
	int num_preset_events;
	int num_native_events;
	int default_domain;
	int available_domains;
	int default_granularity;
	int available_granularities;
	int hardware_intr_sig; /* the signal of overflows */
	int component_type;
	char *pmu_names[PAPI_PMU_MAX]; /* unused elements are NULL */
	int reserved[8];

	/* What the component can do */
	unsigned int hardware_intr : 1;
	unsigned int precise_intr : 1;
	unsigned int posix1b_timers : 1;
	unsigned int kernel_profile : 1;
	unsigned int kernel_multiplex : 1;
	unsigned int fast_counter_read : 1;
	unsigned int fast_real_timer : 1;
	unsigned int fast_virtual_timer : 1;
	unsigned int attach : 1;
	unsigned int attach_must_ptrace : 1;
	unsigned int cntr_umasks : 1;
	unsigned int cpu : 1;
	unsigned int inherit : 1;
	unsigned int reserved_bits : 19;
} PAPI_component_info_t;

/* The machine */

typedef struct _papi_mh_tlb_info {
	int type; /* PAPI_MH_TYPE_*; PAPI_MH_TYPE_EMPTY for an unused element */
	int num_entries;
	int page_size;
	int associativity;
} PAPI_mh_tlb_info_t;

typedef struct _papi_mh_cache_info {
	int type; /* as for a TLB */
	int size; /* bytes */
	int line_size;
	int num_lines;
	int associativity;
} PAPI_mh_cache_info_t;

typedef struct _papi_mh_level_info {
	PAPI_mh_tlb_info_t tlb[PAPI_MH_MAX_LEVELS];
	PAPI_mh_cache_info_t cache[PAPI_MH_MAX_LEVELS];
} PAPI_mh_level_t;

typedef struct _papi_mh_info {
	int levels;
	PAPI_mh_level_t level[PAPI_MAX_MEM_HIERARCHY_LEVELS];
} PAPI_mh_info_t;

typedef struct _papi_hw_info {
	int ncpu;    /* in a NUMA node */
	int threads; /* in a core */
	int cores;   /* in a socket */
	int sockets;
	int nnodes;
	int totalcpus;
	int vendor; /* PAPI_VENDOR_* */
	char vendor_string[PAPI_MAX_STR_LEN];
	int model;
	char model_string[PAPI_MAX_STR_LEN];
	float revision;
	int cpuid_family;
	int cpuid_model;
	int cpuid_stepping;
	int cpu_max_mhz;
	int cpu_min_mhz;
	PAPI_mh_info_t mem_hierarchy;
	int virtualized;
	char virtual_vendor_string[PAPI_MAX_STR_LEN];
	char virtual_vendor_version[PAPI_MAX_STR_LEN];
	float mhz; /* this and the next are older names for cpu_max_mhz */
	int clock_mhz;
	int reserved[8];
} PAPI_hw_info_t;

/* The process */

typedef struct _papi_address_map {
	char name[PAPI_HUGE_STR_LEN];
	vptr_t text_start;
	vptr_t text_end;
	vptr_t data_start;
	vptr_t data_end;
	vptr_t bss_start;
	vptr_t bss_end;
} PAPI_address_map_t;

typedef struct _papi_program_info {
	char fullname[PAPI_HUGE_STR_LEN];
	PAPI_address_map_t address_info;
} PAPI_exe_info_t;

typedef struct _papi_shared_lib_info {
	PAPI_address_map_t *map;
	int count;
} PAPI_shlib_info_t;

/* In KiB, but for the page size, which is in bytes. */
typedef struct _dmem_t {
	long long peak;
	long long size;
	long long resident;
	long long high_water_mark;
	long long shared;
	long long text;
	long long library;
	long long heap;
	long long locked;
	long long stack;
	long long pagesize;
	long long pte;
} PAPI_dmem_info_t;

/* Options */

typedef struct _papi_preload_option {
	char lib_preload_env[PAPI_MAX_STR_LEN];
	char lib_preload_sep;
	char lib_dir_env[PAPI_MAX_STR_LEN];
	char lib_dir_sep;
} PAPI_preload_info_t;

typedef struct _papi_debug_option {
	int level;
	PAPI_debug_handler_t handler;
} PAPI_debug_option_t;

typedef struct _papi_inherit_option {
	int eventset;
	int inherit;
} PAPI_inherit_option_t;

typedef struct _papi_granularity_option {
	int def_cidx; /* the component, for PAPI_DEFGRN */
	int eventset;
	int granularity;
} PAPI_granularity_option_t;

typedef struct _papi_domain_option {
	int def_cidx; /* the component, for PAPI_DEFDOM */
	int eventset;
	int domain;
} PAPI_domain_option_t;

typedef struct _papi_attach_option {
	int eventset;
	unsigned long tid;
} PAPI_attach_option_t;

typedef struct _papi_cpu_option {
	int eventset;
	unsigned int cpu_num;
} PAPI_cpu_option_t;

typedef struct _papi_multiplex_option {
	int eventset;
	int ns;
	int flags;
} PAPI_multiplex_option_t;

typedef struct _papi_itimer_option {
	int itimer_num;
	int itimer_sig;
	int ns;
	int flags;
} PAPI_itimer_option_t;

typedef struct _papi_addr_range_option {
	int eventset;
	vptr_t start;
	vptr_t end;
	int start_off;
	int end_off;
} PAPI_addr_range_option_t;

typedef struct _papi_mpx_info {
	int timer_sig;
	int timer_num;
	int timer_us;
} PAPI_mpx_info_t;

typedef char *PAPI_user_defined_events_file_t;

typedef union {
	PAPI_preload_info_t preload;
	PAPI_debug_option_t debug;
	PAPI_inherit_option_t inherit;
	PAPI_granularity_option_t granularity;
	PAPI_granularity_option_t defgranularity;
	PAPI_domain_option_t domain;
	PAPI_domain_option_t defdomain;
	PAPI_attach_option_t attach;
	PAPI_cpu_option_t cpu;
	PAPI_multiplex_option_t multiplex;
	PAPI_itimer_option_t itimer;
	PAPI_hw_info_t *hw_info;
	PAPI_shlib_info_t *shlib_info;
	PAPI_exe_info_t *exe_info;
	PAPI_component_info_t *cmp_info;
	PAPI_addr_range_option_t addr;
	PAPI_user_defined_events_file_t events_file;
} PAPI_option_t;

#endif
