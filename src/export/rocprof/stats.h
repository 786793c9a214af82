/* The statistics of one set of rocprofv3's files: as CSV, and as its summary tables. */
#pragma once

#include "base/names.h"
#include "export/rocprof/rows.h"

/* rocprofv3's word for a kind of row. */
enum pl_rocprof_domain {
	PL_DOMAIN_MARKER,
	PL_DOMAIN_KERNEL,
	PL_DOMAIN_COPY,
	PL_ROCPROF_NR_DOMAINS,
};

const char *pl_rocprof_domain_name(enum pl_rocprof_domain domain);

/* All zeros is empty. */
struct pl_rocprof_stats {
	PL_MAP(struct pl_rocprof_entry {
		struct {
			uint32_t domain, name_id;
		} key;
		uint32_t arrival; /* It orders entries with equal times by their first call. */
		struct pl_rocprof_tally tally;
	})
	entries;
	struct pl_rocprof_tally domains[PL_ROCPROF_NR_DOMAINS];
};

/* Which summary tables to print. A set of domains has a bit for each. */
struct pl_rocprof_summary {
	PL_VEC(unsigned int) groups; /* Each set gets a table that is named after its domains. */
	bool overall;		     /* A table of all domains comes last. */
	const char *unit;
	uint64_t unit_ns;
};

/* Adds a call. `ns` may be PERFLOOM_UNKNOWN. */
int pl_rocprof_stats_add(struct pl_rocprof_stats *stats, enum pl_rocprof_domain domain,
			 uint32_t name_id, uint64_t ns);

/* Puts the busiest first. It comes after the last call is added, and before any output. */
void pl_rocprof_stats_sort(struct pl_rocprof_stats *stats);

/* Writes a row for each name in a domain. */
void pl_rocprof_put_name_stats(FILE *out, const struct pl_rocprof_stats *stats,
			       const struct pl_names *names, enum pl_rocprof_domain domain);

/* Writes a row for each domain. */
void pl_rocprof_put_domain_stats(FILE *out, const struct pl_rocprof_stats *stats);

int pl_rocprof_put_summary(FILE *out, const struct pl_rocprof_stats *stats,
			   const struct pl_names *names, const struct pl_rocprof_summary *summary);
