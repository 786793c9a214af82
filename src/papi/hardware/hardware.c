/* PAPI_get_hardware_info(): topology, frequencies and caches, as the kernel reports them. */
#include "papi/hardware/hardware.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/exact.h"
#include "base/file.h"

static PAPI_hw_info_t hardware;

/* A core or a socket is counted at the first of its CPUs. */
static void find_topology(PAPI_hw_info_t *info, const struct pl_id_list *online)
{
	struct pl_id_list list;
	int cores = 0;

	for (int cpu = -1; (cpu = pl_id_list_next(online, cpu)) >= 0;) {
		pl_id_list_read(&list, PL_CPU_DIR "/cpu%d/topology/thread_siblings_list", cpu);
		if (pl_id_list_next(&list, -1) != cpu)
			continue;
		cores++;
		info->threads = (int)pl_max(info->threads, pl_id_list_count(&list));
		pl_id_list_read(&list, PL_CPU_DIR "/cpu%d/topology/core_siblings_list", cpu);
		info->sockets += pl_id_list_next(&list, -1) == cpu;
	}
	info->cores = info->sockets ? cores / info->sockets : 0;
	info->totalcpus = pl_id_list_count(online) ?: (int)sysconf(_SC_NPROCESSORS_ONLN);

	/* A kernel without NUMA has no such file, and all memory is then one node. */
	pl_id_list_read(&list, PL_NODE_DIR "/has_cpu");
	info->ncpu = info->totalcpus / (pl_id_list_count(&list) ?: 1);
	pl_id_list_read(&list, PL_NODE_DIR "/online");
	info->nnodes = pl_id_list_count(&list) ?: 1;
}

static int cpufreq_mhz(int cpu, const char *file)
{
	char path[128];
	long khz;

	snprintf(path, sizeof(path), PL_CPU_DIR "/cpu%d/cpufreq/%s", cpu, file);
	return pl_read_number(path, &khz) ? (int)(khz / 1000) : 0;
}

/* A virtual machine has no cpufreq, and knows one frequency at best. */
static void find_frequencies(PAPI_hw_info_t *info, int cpu, const char *cpuinfo)
{
	info->cpu_max_mhz = cpufreq_mhz(cpu, "cpuinfo_max_freq");
	if (!info->cpu_max_mhz)
		info->cpu_max_mhz = (int)pl_proc_number(cpuinfo, "cpu MHz");
	if (!info->cpu_max_mhz)
		info->cpu_max_mhz = (int)(pl_papi_hz() / 1000000);
	info->cpu_min_mhz = cpufreq_mhz(cpu, "cpuinfo_min_freq") ?: info->cpu_max_mhz;
	info->clock_mhz = info->cpu_max_mhz;
	info->mhz = (float)info->cpu_max_mhz;
}

static long cache_number(const char *folder, const char *file)
{
	char path[160];
	long value;

	snprintf(path, sizeof(path), "%s/%s", folder, file);
	return pl_read_number(path, &value) ? value : 0;
}

static int cache_type(const char *folder)
{
	static const struct {
		const char *file;
		const char *word;
		int bits;
	} traits[] = {
		{ "type", "Data", PAPI_MH_TYPE_DATA },
		{ "type", "Instruction", PAPI_MH_TYPE_INST },
		{ "type", "Unified", PAPI_MH_TYPE_UNIFIED },
		{ "write_policy", "WriteBack", PAPI_MH_TYPE_WB },
		{ "allocation_policy", "ReadAllocate", PAPI_MH_TYPE_RD_ALLOC },
		{ "allocation_policy", "WriteAllocate", PAPI_MH_TYPE_WR_ALLOC },
		{ "allocation_policy", "ReadWriteAllocate", PAPI_MH_TYPE_RW_ALLOC },
	};
	char path[160], word[32];
	int type = PAPI_MH_TYPE_EMPTY;

	for (size_t i = 0; i < ARRAY_SIZE(traits); i++) {
		snprintf(path, sizeof(path), "%s/%s", folder, traits[i].file);
		pl_read_text(path, word, sizeof(word));
		if (strcmp(word, traits[i].word) == 0)
			type |= traits[i].bits;
	}
	return type;
}

static PAPI_mh_cache_info_t describe_cache(const char *folder)
{
	PAPI_mh_cache_info_t cache = {
		.type = cache_type(folder),
		.size = (int)pl_min(cache_number(folder, "size") * 1024, INT_MAX),
		.line_size = (int)cache_number(folder, "coherency_line_size"),
		.associativity = (int)cache_number(folder, "ways_of_associativity"),
	};

	if (cache.line_size)
		cache.num_lines = cache.size / cache.line_size;
	if (cache_number(folder, "number_of_sets") == 1)
		cache.associativity = SHRT_MAX;
	return cache;
}

static void find_caches(PAPI_mh_info_t *hierarchy, int cpu)
{
	int used[PAPI_MAX_MEM_HIERARCHY_LEVELS] = { 0 };
	char folder[96];

	for (int index = 0;; index++) {
		snprintf(folder, sizeof(folder), PL_CPU_DIR "/cpu%d/cache/index%d", cpu, index);

		long level = cache_number(folder, "level") - 1;

		if (level < 0)
			return;
		if (level >= PAPI_MAX_MEM_HIERARCHY_LEVELS || used[level] == PAPI_MH_MAX_LEVELS)
			continue;
		hierarchy->level[level].cache[used[level]++] = describe_cache(folder);
		hierarchy->levels = (int)pl_max(hierarchy->levels, level + 1);
	}
}

/* Under --exact, a program that sizes its data by the caches has to get those that it runs on. */
static bool find_simulated_caches(PAPI_mh_info_t *hierarchy)
{
	static const struct {
		int level, place, type;
	} places[PL_NR_CACHES] = {
		[PL_CACHE_L1D] = { 0, 0, PAPI_MH_TYPE_DATA | PAPI_MH_TYPE_WB },
		[PL_CACHE_L1I] = { 0, 1, PAPI_MH_TYPE_INST },
		[PL_CACHE_L2] = { 1, 0, PAPI_MH_TYPE_UNIFIED | PAPI_MH_TYPE_WB },
		[PL_CACHE_L3] = { 2, 0, PAPI_MH_TYPE_UNIFIED | PAPI_MH_TYPE_WB },
	};
	struct pl_cache_geometry geometry = { 0 };

	pl_exact_request(PL_EXACT_GEOMETRY, (uintptr_t)&geometry);
	if (!geometry.line_size)
		return false;
	for (size_t i = 0; i < PL_NR_CACHES; i++) {
		struct pl_cache_shape shape = geometry.caches[i];

		hierarchy->level[places[i].level].cache[places[i].place] = (PAPI_mh_cache_info_t){
			.type = places[i].type | PAPI_MH_TYPE_LRU,
			.size = (int)(shape.sets * shape.ways * geometry.line_size),
			.line_size = (int)geometry.line_size,
			.num_lines = (int)(shape.sets * shape.ways),
			.associativity = shape.sets == 1 ? SHRT_MAX : (int)shape.ways,
		};
	}
	hierarchy->levels = (int)pl_max(hierarchy->levels, PL_NR_CACHE_LEVELS);
	return true;
}

/* Where cores differ, this describes the first. */
static void describe_hardware(void)
{
	PL_KEEP_ERRNO;
	struct pl_id_list online;
	char cpuinfo[4096];

	/* A forked child starts again if the fork came in the middle of this. */
	memset(&hardware, 0, sizeof(hardware));
	pl_read_text("/proc/cpuinfo", cpuinfo, sizeof(cpuinfo));
	pl_id_list_read(&online, PL_CPU_DIR "/online");

	int first = pl_id_list_next(&online, -1);

	pl_hardware_identify(&hardware, cpuinfo);
	find_topology(&hardware, &online);
	find_frequencies(&hardware, first, cpuinfo);
	if (!find_simulated_caches(&hardware.mem_hierarchy))
		find_caches(&hardware.mem_hierarchy, first);
}

const PAPI_hw_info_t *PAPI_get_hardware_info(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, describe_hardware);
	return &hardware;
}
