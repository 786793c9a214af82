/* rocprofv3's settings. Each is both an option and a key of a job in an input file. */
#pragma once

#include "base/vec.h"

/* The settings that have an effect. In the table, those that have none follow them. */
enum pl_rocprof_key {
	PL_KEY_KERNEL_TRACE,
	PL_KEY_COPY_TRACE,
	PL_KEY_MARKER_TRACE,
	PL_KEY_RUNTIME_TRACE,
	PL_KEY_SYS_TRACE,
	PL_KEY_KOKKOS_TRACE,
	PL_KEY_PMC,
	PL_KEY_PMC_GROUPS,
	PL_KEY_STATS,
	PL_KEY_SUMMARY,
	PL_KEY_SUMMARY_PER_DOMAIN,
	PL_KEY_SUMMARY_GROUPS,
	PL_KEY_SUMMARY_FILE,
	PL_KEY_SUMMARY_UNITS,
	PL_KEY_FOLDER,
	PL_KEY_NAME,
	PL_KEY_FORMAT,
	PL_KEY_AGENT_INDEX,
	PL_KEY_INCLUDE,
	PL_KEY_EXCLUDE,
	PL_KEY_ITERATIONS,
	PL_KEY_PERIODS,
	PL_KEY_PERIOD_UNIT,
	PL_KEY_SELECTED_REGIONS,
	PL_KEY_TRUNCATE,
	PL_KEY_MANGLED,
	PL_KEY_RENAME,
	PL_KEY_PRELOAD,
	PL_KEY_LOG_LEVEL,
	PL_KEY_LIST,
	PL_KEY_ECHO,
};

enum pl_rocprof_log_level {
	PL_LOG_FATAL,
	PL_LOG_ERROR,
	PL_LOG_WARNING,
	PL_LOG_INFO, /* The levels above it say no more than it does. */
};

enum pl_rocprof_arity {
	PL_TAKES_SWITCH,
	PL_TAKES_ONE,
	PL_TAKES_LIST,
};

enum pl_rocprof_support {
	PL_SUPPORTED,
	PL_LACKS_PART,	 /* perfloom gives some of the data that the setting asks for. */
	PL_LACKS_DATA,	 /* It gives none of them. */
	PL_LACKS_DETAIL, /* The setting asks for no data of its own, and has no effect. */
};

struct pl_rocprof_setting {
	const char *name;
	enum pl_rocprof_arity arity;
	char letter;
	const char *(*choice)(int index); /* Names the values that it can have, if they are few. */
	/* Refuses a bad value. `label` is the setting as the user wrote it. */
	int (*check)(const char *label, const char *text);
	enum pl_rocprof_support support;
	const char *lack; /* Says what perfloom lacks, as in "there is no thread trace". */
};

extern const struct pl_rocprof_setting pl_rocprof_settings[];
extern const size_t pl_rocprof_nr_settings;

struct pl_rocprof_value {
	const struct pl_rocprof_setting *setting;
	char label[48]; /* The setting as the user wrote it, such as "--stats" or "stats". */
	int number;	/* 0 or 1 for a switch, or the index of a choice. */
	pl_strings texts;
};

/* The settings of the command line, or of one job of an input file. */
struct pl_rocprof_job {
	PL_VEC(struct pl_rocprof_value) values;
	pl_strings unknown_keys;
};

/* Gives 1 or 0 for rocprofv3's words for true and false, and -1 for any other. */
int pl_rocprof_truth(const char *word);

/* Checks a value and gives it to a setting. A list grows by it; any other value is replaced. */
int pl_rocprof_set(struct pl_rocprof_job *job, const struct pl_rocprof_setting *setting,
		   const char *label, const char *text);

/* NULL if the job does not have the setting. */
struct pl_rocprof_value *pl_rocprof_get(const struct pl_rocprof_job *job,
					const struct pl_rocprof_setting *setting);

void pl_rocprof_job_free(struct pl_rocprof_job *job);
