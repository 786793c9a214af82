/* Prints what PAPI says of the machine and of this process, as lines of KEY=VALUE. */
#include <dlfcn.h>
#include <papi.h>

#include "work.h"

#define SHOW(object, field) printf(#field "=%lld\n", (long long)(object)->field)

static int in_data = 1;
static int in_bss;

static void show_hardware(void)
{
	const PAPI_hw_info_t *info = PAPI_get_hardware_info();

	printf("vendor_string=%s\nmodel_string=%s\n", info->vendor_string, info->model_string);
	printf("hypervisor=%s\n", info->virtual_vendor_string);
	SHOW(info, vendor);
	SHOW(info, cpuid_family);
	SHOW(info, cpuid_model);
	SHOW(info, cpuid_stepping);
	SHOW(info, totalcpus);
	SHOW(info, threads);
	SHOW(info, cores);
	SHOW(info, sockets);
	SHOW(info, nnodes);
	SHOW(info, virtualized);
	SHOW(info, cpu_max_mhz);
	for (int level = 0; level < info->mem_hierarchy.levels; level++) {
		for (int i = 0; i < PAPI_MH_MAX_LEVELS; i++) {
			const PAPI_mh_cache_info_t *cache =
				&info->mem_hierarchy.level[level].cache[i];
			const PAPI_mh_tlb_info_t *tlb = &info->mem_hierarchy.level[level].tlb[i];

			if (cache->type)
				printf("cache %d %d=%d %d %d\n", level + 1,
				       PAPI_MH_CACHE_TYPE(cache->type), cache->size,
				       cache->line_size, cache->associativity);
			if (tlb->type)
				printf("tlb %d %d %d=%d %d\n", level + 1,
				       PAPI_MH_CACHE_TYPE(tlb->type), tlb->page_size,
				       tlb->num_entries, tlb->associativity);
		}
	}
}

static void show_attribute(void *handle, const char *key, PAPI_dev_attr_e attribute)
{
	unsigned int value;

	if (PAPI_get_dev_attr(handle, 0, attribute, &value) == PAPI_OK)
		printf("device %s=%u\n", key, value);
}

static void show_devices(void)
{
	void *handle;
	int id, count;

	while (PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__ALL, &handle) == PAPI_OK) {
		CHECK(PAPI_get_dev_type_attr(handle, PAPI_DEV_TYPE_ATTR__INT_PAPI_ID, &id) == 0);
		CHECK(PAPI_get_dev_type_attr(handle, PAPI_DEV_TYPE_ATTR__INT_COUNT, &count) == 0);
		printf("devices %d=%d\n", id, count);
	}
	CHECK(PAPI_enum_dev_type(PAPI_DEV_TYPE_ENUM__CPU, &handle) == PAPI_OK);
	show_attribute(handle, "threads", PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT);
	show_attribute(handle, "cores", PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT);
	show_attribute(handle, "l1d", PAPI_DEV_ATTR__CPU_UINT_L1D_CACHE_SIZE);
	show_attribute(handle, "l2 ways", PAPI_DEV_ATTR__CPU_UINT_L2U_CACHE_ASSOC);
	show_attribute(handle, "node", PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY);
	show_attribute(handle, "megabytes", PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE);
}

static int is_within(const void *address, const void *start, const void *end)
{
	return (uintptr_t)address >= (uintptr_t)start && (uintptr_t)address < (uintptr_t)end;
}

static void show_files(void)
{
	const PAPI_exe_info_t *program = PAPI_get_executable_info();
	const PAPI_address_map_t *map = &program->address_info;

	printf("fullname=%s\nname=%s\n", program->fullname, map->name);
	printf("text size=%ld\n", (long)((char *)map->text_end - (char *)map->text_start));
	printf("segments=%d %d %d\n", is_within(show_files, map->text_start, map->text_end),
	       is_within(&in_data, map->data_start, map->data_end),
	       is_within(&in_bss, map->bss_start, map->bss_end));

	CHECK(PAPI_get_shared_lib_info());

	void *cosine = dlsym(dlopen("libm.so.6", RTLD_NOW), "cos");
	const PAPI_shlib_info_t *libraries = PAPI_get_shared_lib_info();

	for (map = libraries->map; map < libraries->map + libraries->count; map++)
		if (is_within(cosine, map->text_start, map->text_end))
			printf("home of cos=%s\n", map->name);
}

static void show_memory(void)
{
	PAPI_dmem_info_t before, after;

	CHECK(PAPI_get_dmem_info(&before) == PAPI_OK);
	CHECK(mmap(NULL, 64 << 20, PROT_READ | PROT_WRITE,
		   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
	CHECK(PAPI_get_dmem_info(&after) == PAPI_OK);
	printf("more size=%lld\nmore heap=%lld\nmore resident=%lld\n", after.size - before.size,
	       after.heap - before.heap, after.resident - before.resident);
	SHOW(&after, pagesize);
	SHOW(&after, text);
}

int main(void)
{
	CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
	show_hardware();
	show_devices();
	show_files();
	show_memory();
	return 0;
}
