#include "python/layout.h"

#define RELEASE_CANDIDATE 0xc

static const struct pl_python_layout layouts[] = {
	{ 9, false, PL_FRAME_OBJECTS, PL_LNOTAB, .lists = { false, 32, 0, 8 },
	  .thread = { .next = 8, .pthread = 176, .frame = 24 },
	  .frame = { .previous = 24, .code = 32, .instruction = 104, .state = 116, .executing = 1 },
	  .code = { .name = 112, .file = 104, .first_line = 40, .line_table = 120 },
	  .object = { 8, 16, 32 }, .string = { 32, 2, 48, 72 } },
	{ 10, false, PL_FRAME_OBJECTS, PL_LINE_RANGES, .lists = { false, 32, 0, 8 },
	  .thread = { .next = 8, .pthread = 176, .frame = 24 },
	  .frame = { .previous = 24, .code = 32, .instruction = 96, .state = 108, .executing = 0 },
	  .code = { .name = 112, .file = 104, .first_line = 40, .line_table = 120 },
	  .object = { 8, 16, 32 }, .string = { 32, 2, 48, 72 } },
	{ 11, false, PL_ENTRY_FLAGS, PL_LOCATION_TABLE, .lists = { false, 40, 0, 16 },
	  .thread = { .next = 8, .pthread = 152, .tid = 160, .frame = 56 },
	  .c_frame = { true, .frame = 8, .previous = 16 },
	  .frame = { .previous = 48,
		     .code = 32,
		     .instruction = 56,
		     .owner = 69,
		     .is_entry = 68,
		     .state = 67,
		     .executing = 0xff },
	  .code = { 128, 112, 72, 136, .bytecode = 184, .first_traceable = 168 },
	  .object = { 8, 16, 32 }, .string = { 32, 2, 48, 72 } },
	{ 12, false, PL_ENTRY_FRAMES, PL_LOCATION_TABLE, .lists = { false, 40, 0, 72 },
	  .thread = { .next = 8, .pthread = 136, .tid = 144, .frame = 56 },
	  .c_frame = { true, .frame = 0, .previous = 8 },
	  .frame = { .previous = 8,
		     .code = 0,
		     .instruction = 56,
		     .owner = 70,
		     .state = 67,
		     .executing = 0xff },
	  .code = { 128, 112, 68, 136, .bytecode = 192, .first_traceable = 176 },
	  .object = { 8, 16, 32 }, .string = { 32, 2, 40, 56 } },
	{ 13, false, PL_ENTRY_FRAMES, PL_LOCATION_TABLE, .lists = { true, 40, 64, 72 },
	  .thread = { .next = 8, .pthread = 152, .tid = 160, .frame = 72 },
	  .frame = { .previous = 8,
		     .code = 0,
		     .instruction = 56,
		     .owner = 70,
		     .state = 67,
		     .executing = 0xff },
	  .code = { 128, 112, 68, 136, .bytecode = 200, .first_traceable = 184 },
	  .object = { 8, 16, 32 }, .string = { 32, 2, 40, 56 } },
	{ 14, false, PL_ENTRY_FRAMES, PL_LOCATION_TABLE, .lists = { true, 40, 64, 72 },
	  .thread = { .next = 8, .pthread = 152, .tid = 160, .frame = 72 },
	  .frame = { .previous = 8, .code = 0, .instruction = 56, .owner = 74 },
	  .code = { 128, 112, 68, 136, .bytecode = 208, .first_traceable = 192 },
	  .object = { 8, 16, 32 }, .string = { 32, 2, 40, 56 } },
	{ 14, true, PL_ENTRY_FRAMES, PL_LOCATION_TABLE, .lists = { true, 40, 64, 72 },
	  .thread = { .next = 8, .pthread = 152, .tid = 160, .frame = 72 },
	  .frame = { .previous = 8, .code = 0, .instruction = 56, .owner = 78, .copy_index = 72 },
	  .code = { 144, 128, 84, 152, .bytecode = 232, .first_traceable = 208, .copies = 224 },
	  .object = { 24, 32, 48 }, .string = { 48, 8, 56, 72 } },
};

static unsigned int minor_version(struct pl_python_build build)
{
	if (!build.version)
		return build.has_3_10_symbol ? 10 : build.has_3_9_symbol ? 9 : 0;
	if (build.version >> 24 != 3 || (build.version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return 0;
	return build.version >> 16 & 0xff;
}

const struct pl_python_layout *pl_python_layout_of(struct pl_python_build build)
{
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].minor == minor_version(build) &&
		    layouts[i].is_free_threaded == build.is_free_threaded)
			return &layouts[i];
	return NULL;
}
