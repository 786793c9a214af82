/* What the presets are called and what they mean, on any CPU. */
#include "base/spelling.h"
#include "events/preset_table.h"

/* The words that preset_list.h uses for the kinds. */
enum {
	MISC = PL_PRESET_MISC,
	INSTRUCTIONS = PL_PRESET_INSTRUCTIONS,
	IDLE = PL_PRESET_IDLE,
	BRANCH = PL_PRESET_BRANCH,
	CONDITIONAL = PL_PRESET_CONDITIONAL,
	MEMORY = PL_PRESET_MEMORY,
	CACHE = PL_PRESET_CACHE,
	L1 = PL_PRESET_L1,
	L2 = PL_PRESET_L2,
	L3 = PL_PRESET_L3,
	TLB = PL_PRESET_TLB,
	FLOAT = PL_PRESET_FLOAT,
};

#define DESCRIBE(id, label, description, kinds) { "PAPI_" #id, label, description, kinds },

static const struct pl_preset presets[] = { PL_FOR_EACH_PRESET(DESCRIBE) };

_Static_assert(ARRAY_SIZE(presets) == PL_NR_PRESETS, "the list and its length disagree");

const struct pl_preset *pl_preset_at(size_t index)
{
	return index < PL_NR_PRESETS ? &presets[index] : NULL;
}

int pl_preset_find(const char *name)
{
	for (int i = 0; i < PL_NR_PRESETS; i++)
		if (pl_same_name(name, presets[i].name))
			return i;
	return -1;
}
