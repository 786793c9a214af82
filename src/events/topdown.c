#include "events/topdown.h"

#include <perfloom.h>

#include "base/error.h"
#include "events/cores.h"

/* All of them have the event code 0, and differ in their unit masks. */
#define SLOTS 0x0400
#define FIRST_FRACTION 0x8000
#define LAST_FRACTION 0x8f00

/* Braces have the numbers below this. Outside of braces there is a group for each mode. */
#define FIRST_OWN_GROUP (PERFLOOM_MAX_EVENTS + 1)

static bool find_pmu_with_slots(uint32_t *type)
{
	static const char *const pmus[] = { "cpu", "cpu_core" };
	char terms[64];
	long number;

	for (size_t i = 0; i < ARRAY_SIZE(pmus); i++) {
		if (pl_pmu_read(pmus[i], terms, sizeof(terms), "events/slots") > 0 &&
		    pl_pmu_number(pmus[i], "type", &number)) {
			*type = (uint32_t)number;
			return true;
		}
	}
	return false;
}

static bool is_of_pmu_with_slots(const struct pl_encoding *encoding)
{
	uint32_t type;

	return find_pmu_with_slots(&type) && encoding->type == type;
}

bool pl_topdown_needs_leader(const struct pl_counter *counter, unsigned int part)
{
	const struct pl_encoding *encoding = &counter->parts[part];

	return !(encoding->config & 0xff) && encoding->config >= FIRST_FRACTION &&
	       encoding->config <= LAST_FRACTION && is_of_pmu_with_slots(encoding);
}

void pl_topdown_mark(struct pl_counter *counter)
{
	for (unsigned int part = 0; part < counter->nr_parts; part++) {
		const struct pl_encoding *encoding = &counter->parts[part];

		if (pl_topdown_needs_leader(counter, part) ||
		    (encoding->config == SLOTS && is_of_pmu_with_slots(encoding))) {
			counter->led_by_slots = true;
			counter->group = (uint8_t)(FIRST_OWN_GROUP + counter->mode);
		}
	}
}

struct pl_counter pl_topdown_leader(const struct pl_counter *member)
{
	struct pl_counter slots = {
		.mode = member->mode,
		.misses_cores = pl_core_types_find().count > 0,
		.led_by_slots = true,
		.group = member->group,
		.nr_parts = 1,
		.parts = { { .config = SLOTS } },
	};

	find_pmu_with_slots(&slots.parts[0].type);
	return slots;
}

int pl_topdown_explain(const char *name)
{
	if (!pl_starts_with(name, "topdown-") && strcmp(name, "slots") != 0)
		return 0;
	return pl_fail(
		EINVAL,
		"unknown event '%s': no PMU of this machine has it. Top-down events take an "
		"Intel CPU whose counters the kernel can reach; 'perfloom list topdown' shows those here",
		name);
}
