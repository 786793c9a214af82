/* The device queries. The CPUs are described; the GPU types are listed, with no devices. */
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "papi/hardware/hardware.h"

/* A handle points at one of these. */
static const struct device_type {
	const char *vendor;
	const char *status;
} types[PAPI_DEV_TYPE_ID__MAX_NUM] = {
	[PAPI_DEV_TYPE_ID__CPU] = { NULL, "Device Initialized" },
	[PAPI_DEV_TYPE_ID__CUDA] = { "NVIDIA", "Not available: this library does not query GPUs" },
	[PAPI_DEV_TYPE_ID__ROCM] = { "AMD/ATI", "Not available: this library does not query GPUs" },
};

static int type_of(const void *handle)
{
	for (int id = 0; id < PAPI_DEV_TYPE_ID__MAX_NUM; id++)
		if (handle == &types[id])
			return id;
	return -1;
}

/* The position is kept here and not in the handle, which programs pass in uninitialised. */
int PAPI_enum_dev_type(int enum_modifier, void **handle)
{
	static __thread int next;

	if (!handle)
		return pl_papi_error(PAPI_EINVAL);
	if (enum_modifier == PAPI_DEV_TYPE_ENUM__FIRST) {
		next = 0;
		*handle = (void *)&types[0];
		return PAPI_OK;
	}
	for (; next < PAPI_DEV_TYPE_ID__MAX_NUM; next++) {
		if (enum_modifier & (1 << next)) {
			*handle = (void *)&types[next++];
			return PAPI_OK;
		}
	}
	/* The end of the list is not an error to report. */
	next = 0;
	*handle = NULL;
	return PAPI_EINVAL;
}

static int give_number(void *value, int number)
{
	*(int *)value = number;
	return PAPI_OK;
}

static int give_text(void *value, const char *text)
{
	*(const char **)value = text;
	return PAPI_OK;
}

int PAPI_get_dev_type_attr(void *handle, PAPI_dev_type_attr_e attr, void *value)
{
	const PAPI_hw_info_t *info = PAPI_get_hardware_info();
	int type = type_of(handle);
	bool cpu = type == PAPI_DEV_TYPE_ID__CPU;

	if (type < 0 || !value)
		return pl_papi_error(PAPI_EINVAL);
	switch (attr) {
	case PAPI_DEV_TYPE_ATTR__INT_PAPI_ID:
		return give_number(value, type);
	case PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID:
		return give_number(value, cpu ? info->vendor : PAPI_VENDOR_UNKNOWN);
	case PAPI_DEV_TYPE_ATTR__CHAR_NAME:
		return give_text(value, cpu ? info->vendor_string : types[type].vendor);
	case PAPI_DEV_TYPE_ATTR__INT_COUNT:
		/* One device stands for all sockets. */
		return give_number(value, cpu);
	case PAPI_DEV_TYPE_ATTR__CHAR_STATUS:
		return give_text(value, types[type].status);
	default:
		return pl_papi_error(PAPI_ENOSUPP);
	}
}

/* The attributes of caches come in fours: L1I, L1D, L2 and L3. An absent cache gives zeros. */
static PAPI_mh_cache_info_t find_cache(const PAPI_hw_info_t *info, unsigned int which)
{
	static const struct {
		int level;
		int type;
	} caches[] = { { 0, PAPI_MH_TYPE_INST },
		       { 0, PAPI_MH_TYPE_DATA },
		       { 1, PAPI_MH_TYPE_UNIFIED },
		       { 2, PAPI_MH_TYPE_UNIFIED } };
	const PAPI_mh_level_t *level = &info->mem_hierarchy.level[caches[which].level];

	for (int i = 0; i < PAPI_MH_MAX_LEVELS; i++)
		if (PAPI_MH_CACHE_TYPE(level->cache[i].type) == caches[which].type)
			return level->cache[i];
	return (PAPI_mh_cache_info_t){ 0 };
}

static int give_cache_attribute(const PAPI_hw_info_t *info, PAPI_dev_attr_e attr, void *value)
{
	unsigned int index = attr - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE;
	PAPI_mh_cache_info_t cache = find_cache(info, index % 4);
	const int figures[] = { cache.size, cache.line_size, cache.num_lines, cache.associativity };

	return give_number(value, figures[index / 4]);
}

/* These give -1 for an id that the machine lacks. Without NUMA, node 0 has everything. */

static bool has_numa(void)
{
	return access(PL_NODE_DIR, F_OK) == 0;
}

static void read_node_cpus(struct pl_id_list *cpus, int node)
{
	if (node == 0 && !has_numa())
		pl_id_list_read(cpus, PL_CPU_DIR "/online");
	else
		pl_id_list_read(cpus, PL_NODE_DIR "/node%d/cpulist", node);
}

static int node_megabytes(int node)
{
	char path[64], text[256];

	snprintf(path, sizeof(path), PL_NODE_DIR "/node%d/meminfo", node);
	pl_read_text(node == 0 && !has_numa() ? "/proc/meminfo" : path, text, sizeof(text));

	const char *line = strstr(text, "MemTotal");

	return line ? (int)(pl_proc_number(line, "MemTotal") / 1024) : -1;
}

static int node_cpu_count(int node)
{
	struct pl_id_list cpus;

	read_node_cpus(&cpus, node);
	return pl_id_list_count(&cpus) ?: node_megabytes(node) < 0 ? -1 : 0;
}

static int node_of_cpu(int cpu)
{
	struct pl_id_list nodes = { "0" }, cpus;

	if (has_numa())
		pl_id_list_read(&nodes, PL_NODE_DIR "/online");
	for (int node = -1; cpu >= 0 && (node = pl_id_list_next(&nodes, node)) >= 0;) {
		read_node_cpus(&cpus, node);
		if (pl_id_list_next(&cpus, cpu - 1) == cpu)
			return node;
	}
	return -1;
}

static int give_if_known(void *value, int number)
{
	return number < 0 ? pl_papi_error(PAPI_EINVAL) : give_number(value, number);
}

int PAPI_get_dev_attr(void *handle, int id, PAPI_dev_attr_e attr, void *value)
{
	PL_KEEP_ERRNO;
	const PAPI_hw_info_t *info = PAPI_get_hardware_info();

	if (type_of(handle) != PAPI_DEV_TYPE_ID__CPU || !value)
		return pl_papi_error(PAPI_EINVAL);
	switch (attr) {
	case PAPI_DEV_ATTR__CPU_CHAR_NAME:
		return give_text(value, info->model_string);
	case PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE ... PAPI_DEV_ATTR__CPU_UINT_L3U_CACHE_ASSOC:
		return give_cache_attribute(info, attr, value);
	case PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT:
		return give_number(value, info->sockets);
	case PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT:
		return give_number(value, info->nnodes);
	case PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT:
		return give_number(value, info->cores);
	case PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT:
		return give_number(value, info->totalcpus);
	case PAPI_DEV_ATTR__CPU_UINT_FAMILY:
		return give_number(value, info->cpuid_family);
	case PAPI_DEV_ATTR__CPU_UINT_MODEL:
		return give_number(value, info->cpuid_model);
	case PAPI_DEV_ATTR__CPU_UINT_STEPPING:
		return give_number(value, info->cpuid_stepping);
	case PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE:
		return give_if_known(value, node_megabytes(id));
	case PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY:
		return give_if_known(value, node_of_cpu(id));
	case PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA:
		return give_if_known(value, node_cpu_count(id));
	default:
		return pl_papi_error(PAPI_ENOSUPP);
	}
}
