/* The simple calls that PAPI 6.0 removed, as PAPI 5 had them. */
#include "papi/hl/implicit.h"

int PAPI_num_counters(void)
{
	PL_TRY(pl_implicit_init());
	return PAPI_get_opt(PAPI_MAX_HWCTRS, NULL);
}

int PAPI_start_counters(int *events, int array_len)
{
	if (!events || array_len <= 0 || pl_rate_set_running())
		return pl_papi_error(PAPI_EINVAL);
	return pl_rate_set_start(PL_RATE_COUNTERS, events, array_len);
}

static bool has_room(const struct pl_rate_set *own, const long long *values, int array_len)
{
	return own && own->use == PL_RATE_COUNTERS && values && array_len >= own->count;
}

int PAPI_accum_counters(long long *values, int array_len)
{
	const struct pl_rate_set *own = pl_rate_set_running();

	if (!has_room(own, values, array_len))
		return pl_papi_error(PAPI_EINVAL);
	return PAPI_accum(own->handle, values);
}

/* Unlike PAPI_read(), this resets the counters. */
int PAPI_read_counters(long long *values, int array_len)
{
	const struct pl_rate_set *own = pl_rate_set_running();

	if (!has_room(own, values, array_len))
		return pl_papi_error(PAPI_EINVAL);
	for (int i = 0; i < own->count; i++)
		values[i] = 0;
	return PAPI_accum(own->handle, values);
}

/* PAPI 5 has no PAPI_rate_stop(), so its programs stop a rate with this too. */
int PAPI_stop_counters(long long *values, int array_len)
{
	const struct pl_rate_set *own = pl_rate_set_running();
	int err = PAPI_OK;

	if (!own)
		return pl_papi_error(PAPI_ENOTRUN);
	if (own->use == PL_RATE_COUNTERS) {
		if (!has_room(own, values, array_len))
			return pl_papi_error(PAPI_EINVAL);
		err = PAPI_stop(own->handle, values);
	}
	pl_rate_set_stop();
	return err;
}

/* The times and the count run from the first call, and the rate from the last. */
static int totals_and_rate(enum pl_rate_use use, int event, float *rtime, float *ptime,
			   long long *count, float *millions)
{
	struct pl_rate_reading lap, total;

	if (!rtime || !ptime || !count || !millions)
		return pl_papi_error(PAPI_EINVAL);

	int err = pl_rate_set_lap(use, &event, 1, &lap, &total);

	*rtime = pl_seconds(total.real_ns);
	*ptime = pl_seconds(total.cpu_ns);
	*count = total.values[0];
	*millions = pl_millions_a_second(&lap);
	return err;
}

int PAPI_flips(float *rtime, float *ptime, long long *flpins, float *mflips)
{
	return totals_and_rate(PL_RATE_FLIPS, PAPI_FP_INS, rtime, ptime, flpins, mflips);
}

int PAPI_flops(float *rtime, float *ptime, long long *flpops, float *mflops)
{
	return totals_and_rate(PL_RATE_FLOPS, PAPI_FP_OPS, rtime, ptime, flpops, mflops);
}
