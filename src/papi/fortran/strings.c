/* The Fortran subroutines that pass strings. */
#include "papi/fortran/subroutine.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

/* The caller frees the result. NULL if there is no memory. */
static char *from_fortran(const char *text, fortran_length length)
{
	/* Programs that also call C often add a terminator of their own. */
	size_t used = length > 0 ? strnlen(text, length) : 0;

	while (used > 0 && text[used - 1] == ' ')
		used--;
	return strndup(text, used);
}

/* Cuts off what does not fit, as an assignment in Fortran does. */
static void to_fortran(char *out, fortran_length length, const char *text)
{
	for (fortran_length i = 0; i < length; i++)
		out[i] = (char)(*text ? *text++ : ' ');
}

SUBROUTINE(add_named_event, ADD_NAMED_EVENT, const int *set, const char *name, int *check,
	   fortran_length length)
{
	pl_autofree char *text = from_fortran(name, length);

	*check = text ? PAPI_add_named_event(*set, text) : PAPI_ENOMEM;
}

SUBROUTINE(remove_named_event, REMOVE_NAMED_EVENT, const int *set, const char *name, int *check,
	   fortran_length length)
{
	pl_autofree char *text = from_fortran(name, length);

	*check = text ? PAPI_remove_named_event(*set, text) : PAPI_ENOMEM;
}

SUBROUTINE(query_named_event, QUERY_NAMED_EVENT, const char *name, int *check,
	   fortran_length length)
{
	pl_autofree char *text = from_fortran(name, length);

	*check = text ? PAPI_query_named_event(text) : PAPI_ENOMEM;
}

SUBROUTINE(event_name_to_code, EVENT_NAME_TO_CODE, const char *name, int *event, int *check,
	   fortran_length length)
{
	pl_autofree char *text = from_fortran(name, length);

	*check = text ? PAPI_event_name_to_code(text, event) : PAPI_ENOMEM;
}

SUBROUTINE(hl_region_begin, HL_REGION_BEGIN, const char *name, int *check, fortran_length length)
{
	pl_autofree char *text = from_fortran(name, length);

	*check = text ? PAPI_hl_region_begin(text) : PAPI_ENOMEM;
}

SUBROUTINE(hl_read, HL_READ, const char *name, int *check, fortran_length length)
{
	pl_autofree char *text = from_fortran(name, length);

	*check = text ? PAPI_hl_read(text) : PAPI_ENOMEM;
}

SUBROUTINE(hl_region_end, HL_REGION_END, const char *name, int *check, fortran_length length)
{
	pl_autofree char *text = from_fortran(name, length);

	*check = text ? PAPI_hl_region_end(text) : PAPI_ENOMEM;
}

SUBROUTINE(perror, PERROR, const char *prefix, fortran_length length)
{
	pl_autofree char *text = from_fortran(prefix, length);

	PAPI_perror(text);
}

SUBROUTINE(event_code_to_name, EVENT_CODE_TO_NAME, const int *event, char *name, int *check,
	   fortran_length length)
{
	char text[PAPI_MAX_STR_LEN];

	*check = PAPI_event_code_to_name(*event, text);
	to_fortran(name, length, *check == PAPI_OK ? text : "");
}

/* As in PAPI, `flags` only holds a place. */
SUBROUTINE(get_event_info, GET_EVENT_INFO, const int *event, char *symbol, char *description,
	   char *label, int *count, char *note, const int *flags, int *check,
	   fortran_length symbol_length, fortran_length description_length,
	   fortran_length label_length, fortran_length note_length)
{
	PAPI_event_info_t info;

	*check = PAPI_get_event_info(*event, &info);
	if (*check != PAPI_OK)
		return;
	to_fortran(symbol, symbol_length, info.symbol);
	to_fortran(description, description_length, info.long_descr);
	to_fortran(label, label_length, info.short_descr);
	to_fortran(note, note_length, info.note);
	*count = (int)info.count;
}

SUBROUTINE(get_preload, GET_PRELOAD, char *variable, int *check, fortran_length length)
{
	PAPI_option_t option;

	*check = PAPI_get_opt(PAPI_PRELOAD, &option);
	if (*check == PAPI_OK)
		to_fortran(variable, length, option.preload.lib_preload_env);
}

SUBROUTINE(get_exe_info, GET_EXE_INFO, char *path, char *name, long long *text_start,
	   long long *text_end, long long *data_start, long long *data_end, long long *bss_start,
	   long long *bss_end, int *check, fortran_length path_length, fortran_length name_length)
{
	PAPI_option_t option;

	*check = PAPI_get_opt(PAPI_EXEINFO, &option);
	if (*check != PAPI_OK)
		return;

	const PAPI_address_map_t *map = &option.exe_info->address_info;

	to_fortran(path, path_length, option.exe_info->fullname);
	to_fortran(name, name_length, map->name);
	*text_start = (intptr_t)map->text_start;
	*text_end = (intptr_t)map->text_end;
	*data_start = (intptr_t)map->data_start;
	*data_end = (intptr_t)map->data_end;
	*bss_start = (intptr_t)map->bss_start;
	*bss_end = (intptr_t)map->bss_end;
}

/* With no way to report a failure, this gives zeroes and blanks. */
SUBROUTINE(get_hardware_info, GET_HARDWARE_INFO, int *cpus_per_node, int *nodes, int *cpus,
	   int *vendor, char *vendor_name, int *model, char *model_name, float *revision,
	   float *mhz, fortran_length vendor_length, fortran_length model_length)
{
	static const PAPI_hw_info_t unknown;
	const PAPI_hw_info_t *info = PAPI_get_hardware_info();

	if (!info)
		info = &unknown;
	*cpus_per_node = info->ncpu;
	*nodes = info->nnodes;
	*cpus = info->totalcpus;
	*vendor = info->vendor;
	*model = info->model;
	*revision = info->revision;
	*mhz = (float)info->cpu_max_mhz;
	to_fortran(vendor_name, vendor_length, info->vendor_string);
	to_fortran(model_name, model_length, info->model_string);
}

/* An INTEGER cannot hold a pointer, so the handle 0 stands for the type last enumerated. */
static _Thread_local void *device_type;

SUBROUTINE(enum_dev_type, ENUM_DEV_TYPE, const int *modifier, int *handle, int *check)
{
	*check = PAPI_enum_dev_type(*modifier, &device_type);
	*handle = 0;
}

/* Room for an attribute of any type. */
union attribute {
	const char *text;
	unsigned long wide;
	int number;
};

SUBROUTINE(get_dev_type_attr, GET_DEV_TYPE_ATTR, const int *handle, const int *attribute,
	   int *number, char *text, int *check, fortran_length length)
{
	union attribute value = { 0 };

	*check =
		device_type ? PAPI_get_dev_type_attr(device_type, *attribute, &value) : PAPI_EINVAL;
	if (*check != PAPI_OK)
		return;
	if (*attribute == PAPI_DEV_TYPE_ATTR__CHAR_NAME ||
	    *attribute == PAPI_DEV_TYPE_ATTR__CHAR_STATUS)
		to_fortran(text, length, value.text ? value.text : "");
	else
		*number = value.number;
}

SUBROUTINE(get_dev_attr, GET_DEV_ATTR, const int *handle, const int *device, const int *attribute,
	   int *number, char *text, int *check, fortran_length length)
{
	union attribute value = { 0 };

	*check = device_type ? PAPI_get_dev_attr(device_type, *device, *attribute, &value) :
			       PAPI_EINVAL;
	if (*check != PAPI_OK)
		return;
	if (*attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME ||
	    *attribute == PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME ||
	    *attribute == PAPI_DEV_ATTR__ROCM_CHAR_DEVICE_NAME)
		to_fortran(text, length, value.text ? value.text : "");
	else
		*number = value.number;
}
