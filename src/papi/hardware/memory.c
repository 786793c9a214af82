/* The memory of this process: where its files are loaded, and how much it uses. */
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/vec.h"
#include "papi/hardware/hardware.h"

typedef PL_VEC(PAPI_address_map_t) map_list;

/* Callers keep what they were given, so an outdated list is never freed. */
struct libraries {
	PAPI_shlib_info_t info;
	struct libraries *older;
};

static PAPI_exe_info_t executable;

static void widen(vptr_t *start, vptr_t *end, uintptr_t from, uintptr_t to)
{
	if (from == to)
		return;
	if (!*start)
		*start = (vptr_t)from;
	*end = (vptr_t)to;
}

/* Text is in whole pages, as in PAPI: profiles take their buckets from its start. */
static void find_segments(PAPI_address_map_t *map, const struct dl_phdr_info *object)
{
	uintptr_t in_page = (uintptr_t)getpagesize() - 1;

	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t start = object->dlpi_addr + segment->p_vaddr;
		uintptr_t filled = start + segment->p_filesz, end = start + segment->p_memsz;

		if (segment->p_type != PT_LOAD)
			continue;
		if (segment->p_flags & PF_X) {
			widen(&map->text_start, &map->text_end, start & ~in_page,
			      (end + in_page) & ~in_page);
		} else if (segment->p_flags & PF_W) {
			widen(&map->data_start, &map->data_end, start, filled);
			widen(&map->bss_start, &map->bss_end, filled, end);
		}
	}
}

/* dl_iterate_phdr() visits the program first, so this ends the walk there. */
static int visit_program(struct dl_phdr_info *object, size_t size, void *map)
{
	find_segments(map, object);
	return 1;
}

static void describe_executable(void)
{
	PL_KEEP_ERRNO;
	char *path = executable.fullname;

	if (readlink("/proc/self/exe", path, sizeof(executable.fullname) - 1) < 0)
		snprintf(path, sizeof(executable.fullname), "%s", program_invocation_name);
	snprintf(executable.address_info.name, sizeof(executable.address_info.name), "%s",
		 basename(path));
	dl_iterate_phdr(visit_program, &executable.address_info);
}

const PAPI_exe_info_t *PAPI_get_executable_info(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, describe_executable);
	return &executable;
}

static int visit_library(struct dl_phdr_info *object, size_t size, void *data)
{
	PAPI_address_map_t map = { 0 };
	map_list *maps = data;

	/* The program and the vDSO have no path. */
	if (!strchr(object->dlpi_name, '/'))
		return 0;
	find_segments(&map, object);
	if (!map.text_start)
		return 0;

	pl_autofree char *path = realpath(object->dlpi_name, NULL);

	snprintf(map.name, sizeof(map.name), "%s", path ?: object->dlpi_name);
	return pl_vec_push(maps, map);
}

static bool is_current(const struct libraries *known, const map_list *maps)
{
	if (!known || (size_t)known->info.count != maps->count)
		return false;
	for (size_t i = 0; i < maps->count; i++)
		if (known->info.map[i].text_start != maps->items[i].text_start ||
		    strcmp(known->info.map[i].name, maps->items[i].name) != 0)
			return false;
	return true;
}

const PAPI_shlib_info_t *PAPI_get_shared_lib_info(void)
{
	PL_KEEP_ERRNO;
	static struct libraries *newest;
	struct libraries *known = __atomic_load_n(&newest, __ATOMIC_ACQUIRE);
	map_list maps = { 0 };
	int err = dl_iterate_phdr(visit_library, &maps);

	if (!err && is_current(known, &maps)) {
		pl_vec_free(&maps);
		return &known->info;
	}

	struct libraries *found = err ? NULL : malloc(sizeof(*found));

	if (!found) {
		pl_vec_free(&maps);
		pl_papi_error(PAPI_ENOMEM);
		return NULL;
	}
	found->info = (PAPI_shlib_info_t){ .map = maps.items, .count = (int)maps.count };
	found->older = __atomic_exchange_n(&newest, found, __ATOMIC_ACQ_REL);
	return &found->info;
}

int PAPI_get_dmem_info(PAPI_dmem_info_t *dest)
{
	char status[16384];

	if (!dest)
		return pl_papi_error(PAPI_EINVAL);
	/* A very long list of groups can push the figures out of the buffer. */
	if (pl_read_text("/proc/thread-self/status", status, sizeof(status)) < 0 ||
	    !pl_proc_field(status, "VmPTE"))
		return pl_papi_error(PAPI_ESYS);

	/* All figures are in kilobytes, except the size of a page. */
	*dest = (PAPI_dmem_info_t){
		.peak = pl_proc_number(status, "VmPeak"),
		.size = pl_proc_number(status, "VmSize"),
		.resident = pl_proc_number(status, "VmRSS"),
		.high_water_mark = pl_proc_number(status, "VmHWM"),
		.shared = pl_proc_number(status, "RssFile") + pl_proc_number(status, "RssShmem"),
		.text = pl_proc_number(status, "VmExe"),
		.library = pl_proc_number(status, "VmLib"),
		.heap = pl_proc_number(status, "VmData"),
		.locked = pl_proc_number(status, "VmLck"),
		.stack = pl_proc_number(status, "VmStk"),
		.pagesize = getpagesize(),
		.pte = pl_proc_number(status, "VmPTE"),
	};
	return PAPI_OK;
}
