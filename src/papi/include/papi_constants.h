/* Part of papi.h: results, flags and limits. */
#ifndef PERFLOOM_PAPI_CONSTANTS_H
#define PERFLOOM_PAPI_CONSTANTS_H

#include "papi_version.h"

/* Results */
#define PAPI_OK 0
#define PAPI_EINVAL (-1) /* a bad argument */
#define PAPI_ENOMEM (-2)
#define PAPI_ESYS (-3) /* errno has the cause */
#define PAPI_ECMP (-4) /* the component cannot do it */
#define PAPI_ESBSTR PAPI_ECMP
#define PAPI_ECLOST (-5) /* the counters were taken away */
#define PAPI_EBUG (-6)
#define PAPI_ENOEVNT (-7) /* no such event here */
#define PAPI_ECNFLCT (-8) /* the event does not fit beside the others */
#define PAPI_ENOTRUN (-9)
#define PAPI_EISRUN (-10)
#define PAPI_ENOEVST (-11) /* no such event set */
#define PAPI_ENOTPRESET (-12)
#define PAPI_ENOCNTR (-13) /* the machine has no counters */
#define PAPI_EMISC (-14)
#define PAPI_EPERM (-15)
#define PAPI_ENOINIT (-16)
#define PAPI_ENOCMP (-17) /* no such component, or the set has none yet */
#define PAPI_ENOSUPP (-18)
#define PAPI_ENOIMPL (-19)
#define PAPI_EBUF (-20) /* a buffer is too small */
#define PAPI_EINVAL_DOM (-21)
#define PAPI_EATTR (-22)  /* a bad or missing qualifier in an event's name */
#define PAPI_ECOUNT (-23) /* too many events or qualifiers */
#define PAPI_ECOMBO (-24) /* features that exclude each other */
#define PAPI_ECMP_DISABLED (-25)
#define PAPI_EDELAY_INIT (-26) /* the component starts on first use */
#define PAPI_EMULPASS (-27)    /* the event needs more than one run */
#if PERFLOOM_PAPI_ABI >= 72
#define PAPI_PARTIAL (-28) /* only a part of the component works */
#define PAPI_NUM_ERRORS 29
#else
#define PAPI_NUM_ERRORS 28
#endif

/* The handle of no event set */
#define PAPI_NULL (-1)

/* PAPI_is_initialized() */
#define PAPI_NOT_INITED 0
#define PAPI_LOW_LEVEL_INITED 1
#define PAPI_HIGH_LEVEL_INITED 2
#define PAPI_THREAD_LEVEL_INITED 4

/* PAPI_set_debug() */
#define PAPI_QUIET 0
#define PAPI_VERB_ECONT 1 /* print each error */
#define PAPI_VERB_ESTOP 2 /* print it, and exit */

/* Domains: the privilege levels at which a set counts */
#define PAPI_DOM_USER 0x1
#define PAPI_DOM_KERNEL 0x2
#define PAPI_DOM_OTHER 0x4
#define PAPI_DOM_SUPERVISOR 0x8 /* the hypervisor */
#define PAPI_DOM_ALL (PAPI_DOM_USER | PAPI_DOM_KERNEL | PAPI_DOM_OTHER | PAPI_DOM_SUPERVISOR)
#define PAPI_DOM_MIN PAPI_DOM_USER
#define PAPI_DOM_MAX PAPI_DOM_ALL
#define PAPI_DOM_HWSPEC 0x80000000

/* Granularities: whose work a set counts */
#define PAPI_GRN_THR 0x1
#define PAPI_GRN_PROC 0x2
#define PAPI_GRN_PROCG 0x4
#define PAPI_GRN_SYS 0x8 /* all that runs on one CPU */
#define PAPI_GRN_SYS_CPU 0x10
#define PAPI_GRN_MIN PAPI_GRN_THR
#define PAPI_GRN_MAX PAPI_GRN_SYS_CPU

/* PAPI_state() */
#define PAPI_STOPPED 0x1
#define PAPI_RUNNING 0x2
#define PAPI_PAUSED 0x4
#define PAPI_NOT_INIT 0x8
#define PAPI_OVERFLOWING 0x10
#define PAPI_PROFILING 0x20
#define PAPI_MULTIPLEXING 0x40
#define PAPI_ATTACHED 0x80
#define PAPI_CPU_ATTACHED 0x100

/* Tags of a thread's own pointers */
#define PAPI_USR1_TLS 0
#define PAPI_USR2_TLS 1
#define PAPI_TLS_HIGH_LEVEL 2
#define PAPI_NUM_TLS 3
#define PAPI_TLS_USR1 PAPI_USR1_TLS
#define PAPI_TLS_USR2 PAPI_USR2_TLS
#define PAPI_TLS_NUM PAPI_NUM_TLS
#define PAPI_TLS_ALL_THREADS 0x10

/* PAPI_lock() */
#define PAPI_USR1_LOCK 0
#define PAPI_USR2_LOCK 1
#define PAPI_NUM_LOCK 2
#define PAPI_LOCK_USR1 PAPI_USR1_LOCK
#define PAPI_LOCK_USR2 PAPI_USR2_LOCK
#define PAPI_LOCK_NUM PAPI_NUM_LOCK

/* PAPI_overflow() */
#define PAPI_OVERFLOW_FORCE_SW 0x40 /* check the counts on a timer */
#define PAPI_OVERFLOW_HARDWARE 0x80

/* PAPI_profil() and PAPI_sprofil() */
#define PAPI_PROFIL_POSIX 0
#define PAPI_PROFIL_RANDOM 0x1 /* drop a quarter of the samples */
#define PAPI_PROFIL_WEIGHTED 0x2
#define PAPI_PROFIL_COMPRESS 0x4  /* drop more samples as a bucket fills */
#define PAPI_PROFIL_BUCKET_16 0x8 /* the default width, in bits */
#define PAPI_PROFIL_BUCKET_32 0x10
#define PAPI_PROFIL_BUCKET_64 0x20
#define PAPI_PROFIL_FORCE_SW 0x40
#define PAPI_PROFIL_DATA_EAR 0x80
#define PAPI_PROFIL_INST_EAR 0x100
#define PAPI_PROFIL_BUCKETS (PAPI_PROFIL_BUCKET_16 | PAPI_PROFIL_BUCKET_32 | PAPI_PROFIL_BUCKET_64)

/* Options, each with the member of PAPI_option_t that it uses, if any */
#define PAPI_DETACH 1	  /* attach */
#define PAPI_DEBUG 2	  /* debug */
#define PAPI_MULTIPLEX 3  /* multiplex */
#define PAPI_DEFDOM 4	  /* defdomain */
#define PAPI_DOMAIN 5	  /* domain */
#define PAPI_DEFGRN 6	  /* defgranularity */
#define PAPI_GRANUL 7	  /* granularity */
#define PAPI_DEF_MPX_NS 8 /* multiplex */
#define PAPI_MAX_MPX_CTRS 11
#define PAPI_PROFIL 12
#define PAPI_PRELOAD 13 /* preload */
#define PAPI_CLOCKRATE 14
#define PAPI_MAX_HWCTRS 15
#define PAPI_HWINFO 16	/* hw_info */
#define PAPI_EXEINFO 17 /* exe_info */
#define PAPI_MAX_CPUS 18
#define PAPI_ATTACH 19	  /* attach */
#define PAPI_SHLIBINFO 20 /* shlib_info */
#define PAPI_LIB_VERSION 21
#define PAPI_COMPONENTINFO 22	 /* cmp_info */
#define PAPI_DATA_ADDRESS 23	 /* addr */
#define PAPI_INSTR_ADDRESS 24	 /* addr */
#define PAPI_DEF_ITIMER 25	 /* itimer */
#define PAPI_DEF_ITIMER_NS 26	 /* itimer */
#define PAPI_CPU_ATTACH 27	 /* cpu */
#define PAPI_INHERIT 28		 /* inherit */
#define PAPI_USER_EVENTS_FILE 29 /* events_file */

/* Values of options */
#define PAPI_MULTIPLEX_DEFAULT 0
#define PAPI_MULTIPLEX_FORCE_SW 1
#define PAPI_INHERIT_NONE 0
#define PAPI_INHERIT_ALL 1

/* Sizes of arrays */
#define PAPI_MIN_STR_LEN 64
#define PAPI_MAX_STR_LEN 128
#define PAPI_2MAX_STR_LEN 256
#define PAPI_HUGE_STR_LEN 1024
#define PAPI_INIT_SLOTS 64
#define PAPI_PMU_MAX 80
#define PAPI_MAX_INFO_TERMS 12
#define PAPI_MH_MAX_LEVELS 6
#define PAPI_MAX_MEM_HIERARCHY_LEVELS 4
#if PERFLOOM_PAPI_ABI >= 72
#define PAPI_MAX_COMP_QUALS 8
#endif

/* Modifiers of PAPI_enum_event(). 7.2 inserted three, which renumbered the rest. */
enum {
	PAPI_ENUM_EVENTS,
	PAPI_ENUM_FIRST,
#if PERFLOOM_PAPI_ABI >= 72
	PAPI_PRESET_ENUM_FIRST_COMP,
#endif
	PAPI_PRESET_ENUM_AVAIL,
	PAPI_PRESET_ENUM_MSC,
	PAPI_PRESET_ENUM_INS,
	PAPI_PRESET_ENUM_IDL,
	PAPI_PRESET_ENUM_BR,
	PAPI_PRESET_ENUM_CND,
	PAPI_PRESET_ENUM_MEM,
	PAPI_PRESET_ENUM_CACH,
	PAPI_PRESET_ENUM_L1,
	PAPI_PRESET_ENUM_L2,
	PAPI_PRESET_ENUM_L3,
	PAPI_PRESET_ENUM_TLB,
	PAPI_PRESET_ENUM_FP,
#if PERFLOOM_PAPI_ABI >= 72
	PAPI_PRESET_ENUM_CPU,
	PAPI_PRESET_ENUM_CPU_AVAIL,
#endif
	PAPI_NTV_ENUM_UMASKS,
	PAPI_NTV_ENUM_UMASK_COMBOS,
	PAPI_NTV_ENUM_IARR,
	PAPI_NTV_ENUM_DARR,
	PAPI_NTV_ENUM_OPCM,
	PAPI_NTV_ENUM_IEAR,
	PAPI_NTV_ENUM_DEAR,
	PAPI_NTV_ENUM_GROUPS
};
#define PAPI_ENUM_ALL PAPI_ENUM_EVENTS
#define PAPI_NTV_GROUP_AND_MASK 0x00ff0000
#define PAPI_NTV_GROUP_SHIFT 16

/* PAPI_event_info_t: the bits of event_type, and then the values of other members */
#define PAPI_PRESET_BIT_MSC (1 << PAPI_PRESET_ENUM_MSC)
#define PAPI_PRESET_BIT_INS (1 << PAPI_PRESET_ENUM_INS)
#define PAPI_PRESET_BIT_IDL (1 << PAPI_PRESET_ENUM_IDL)
#define PAPI_PRESET_BIT_BR (1 << PAPI_PRESET_ENUM_BR)
#define PAPI_PRESET_BIT_CND (1 << PAPI_PRESET_ENUM_CND)
#define PAPI_PRESET_BIT_MEM (1 << PAPI_PRESET_ENUM_MEM)
#define PAPI_PRESET_BIT_CACH (1 << PAPI_PRESET_ENUM_CACH)
#define PAPI_PRESET_BIT_L1 (1 << PAPI_PRESET_ENUM_L1)
#define PAPI_PRESET_BIT_L2 (1 << PAPI_PRESET_ENUM_L2)
#define PAPI_PRESET_BIT_L3 (1 << PAPI_PRESET_ENUM_L3)
#define PAPI_PRESET_BIT_TLB (1 << PAPI_PRESET_ENUM_TLB)
#define PAPI_PRESET_BIT_FP (1 << PAPI_PRESET_ENUM_FP)
#define PAPI_DERIVED 0x1

enum {
	PAPI_LOCATION_CORE,
	PAPI_LOCATION_CPU,
	PAPI_LOCATION_PACKAGE,
	PAPI_LOCATION_UNCORE
};

enum {
	PAPI_DATATYPE_INT64,
	PAPI_DATATYPE_UINT64,
	PAPI_DATATYPE_FP64,
	PAPI_DATATYPE_BIT64
};

enum {
	PAPI_VALUETYPE_RUNNING_SUM,
	PAPI_VALUETYPE_ABSOLUTE
};

enum {
	PAPI_TIMESCOPE_SINCE_START,
	PAPI_TIMESCOPE_SINCE_LAST,
	PAPI_TIMESCOPE_UNTIL_NEXT,
	PAPI_TIMESCOPE_POINT
};

enum {
	PAPI_UPDATETYPE_ARBITRARY,
	PAPI_UPDATETYPE_PUSH,
	PAPI_UPDATETYPE_PULL,
	PAPI_UPDATETYPE_FIXEDFREQ
};

/* Makers of CPUs. On Arm the number is the implementer field of MIDR_EL1. */
#define PAPI_VENDOR_UNKNOWN 0
#define PAPI_VENDOR_INTEL 1
#define PAPI_VENDOR_AMD 2
#define PAPI_VENDOR_IBM 3
#define PAPI_VENDOR_CRAY 4
#define PAPI_VENDOR_SUN 5
#define PAPI_VENDOR_FREESCALE 6
#define PAPI_VENDOR_ARM 7
#define PAPI_VENDOR_MIPS 8
#define PAPI_VENDOR_ARM_ARM 0x41
#define PAPI_VENDOR_ARM_BROADCOM 0x42
#define PAPI_VENDOR_ARM_CAVIUM 0x43
#define PAPI_VENDOR_ARM_FUJITSU 0x46
#define PAPI_VENDOR_ARM_HISILICON 0x48
#define PAPI_VENDOR_ARM_APM 0x50
#define PAPI_VENDOR_ARM_QUALCOMM 0x51

/* The type of a cache or TLB: five fields of four bits */
#define PAPI_MH_CACHE_TYPE(type) (0xf & (type))
#define PAPI_MH_TYPE_EMPTY 0
#define PAPI_MH_TYPE_INST 0x1
#define PAPI_MH_TYPE_DATA 0x2
#define PAPI_MH_TYPE_UNIFIED (PAPI_MH_TYPE_INST | PAPI_MH_TYPE_DATA)
#define PAPI_MH_TYPE_VECTOR 0x4
#define PAPI_MH_TYPE_TRACE 0x8

#define PAPI_MH_CACHE_WRITE_POLICY(type) (0xf0 & (type))
#define PAPI_MH_TYPE_WT 0
#define PAPI_MH_TYPE_WB 0x10

#define PAPI_MH_CACHE_REPLACEMENT_POLICY(type) (0xf00 & (type))
#define PAPI_MH_TYPE_UNKNOWN 0
#define PAPI_MH_TYPE_LRU 0x100
#define PAPI_MH_TYPE_PSEUDO_LRU 0x200
#define PAPI_MH_TYPE_FIFO 0x400

#define PAPI_MH_TYPE_TLB 0x1000
#define PAPI_MH_TYPE_PREF 0x2000

#define PAPI_MH_CACHE_ALLOCATION_POLICY(type) (0xf0000 & (type))
#define PAPI_MH_TYPE_RD_ALLOC 0x10000
#define PAPI_MH_TYPE_WR_ALLOC 0x20000
#define PAPI_MH_TYPE_RW_ALLOC 0x40000

/* Fortran sees PAPI_dmem_info_t as an array, with these indices. */
#define PAPIF_DMEM_VMPEAK 1
#define PAPIF_DMEM_VMSIZE 2
#define PAPIF_DMEM_RESIDENT 3
#define PAPIF_DMEM_HIGH_WATER 4
#define PAPIF_DMEM_SHARED 5
#define PAPIF_DMEM_TEXT 6
#define PAPIF_DMEM_LIBRARY 7
#define PAPIF_DMEM_HEAP 8
#define PAPIF_DMEM_LOCKED 9
#define PAPIF_DMEM_STACK 10
#define PAPIF_DMEM_PAGESIZE 11
#define PAPIF_DMEM_PTE 12
#define PAPIF_DMEM_MAXVAL 12

#endif
