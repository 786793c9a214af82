#include "support/sets.h"

struct perfloom_set *open_set(const char *events, const struct perfloom_set_options *options)
{
	struct perfloom_set *set;

	assert_ok(perfloom_set_open(&set, events, options));
	return set;
}

struct perfloom_set *start_set(const char *events, const struct perfloom_set_options *options)
{
	struct perfloom_set *set = open_set(events, options);

	assert_ok(perfloom_set_start(set));
	return set;
}

struct perfloom_set *start_watched_set(const char *events, uint64_t period,
				       perfloom_overflow_fn *callback, void *data)
{
	struct perfloom_set *set = open_set(events, NULL);

	assert_ok(perfloom_set_on_overflow(set, 0, period, callback, data));
	assert_ok(perfloom_set_start(set));
	return set;
}

int try_open(const char *events, const struct perfloom_set_options *options)
{
	struct perfloom_set *set = (void *)&set;
	int err = perfloom_set_open(&set, events, options);

	assert_int_equal(set == NULL, err != 0);
	perfloom_set_close(set);
	return err;
}

uint64_t value_of(struct perfloom_set *set, size_t index)
{
	uint64_t values[PERFLOOM_MAX_EVENTS];
	int err = perfloom_set_read(set, values);

	/* Not called on success, since it would add to the counts. */
	if (err)
		assert_ok(err);
	return values[index];
}

struct perfloom_event_info info_of(const struct perfloom_set *set, size_t index)
{
	struct perfloom_event_info info = { .size = sizeof(info) };

	assert_ok(perfloom_set_info(set, index, &info));
	return info;
}

void count_overflow(const struct perfloom_overflow *overflow, void *data)
{
	struct overflows *seen = data;

	if (!seen->calls++)
		seen->tid = gettid();
	seen->on_several_threads |= seen->tid != gettid();
	seen->periods += overflow->periods;
	seen->in_count_down += is_in_count_down(overflow->pc);
	seen->last = *overflow;
}
