/* Rates over the time since the thread's last call. The first call starts the counters. */
#include "papi/hl/implicit.h"

static int lap(enum pl_rate_use use, const int *events, int count, float *rtime, float *ptime,
	       struct pl_rate_reading *reading)
{
	struct pl_rate_reading total;
	int err = pl_rate_set_lap(use, events, count, reading, &total);

	*rtime = pl_seconds(reading->real_ns);
	*ptime = pl_seconds(reading->cpu_ns);
	return err;
}

static int rate_in_time(enum pl_rate_use use, int event, float *rtime, float *ptime,
			long long *count, float *millions)
{
	struct pl_rate_reading reading;

	if (!rtime || !ptime || !count || !millions)
		return pl_papi_error(PAPI_EINVAL);

	int err = lap(use, &event, 1, rtime, ptime, &reading);

	*count = reading.values[0];
	*millions = pl_millions_a_second(&reading);
	return err;
}

int PAPI_flips_rate(int event, float *rtime, float *ptime, long long *flpins, float *mflips)
{
	if (event != PAPI_FP_INS && event != PAPI_VEC_SP && event != PAPI_VEC_DP)
		return pl_papi_error(PAPI_ENOEVNT);
	return rate_in_time(PL_RATE_FLIPS, event, rtime, ptime, flpins, mflips);
}

int PAPI_flops_rate(int event, float *rtime, float *ptime, long long *flpops, float *mflops)
{
	if (event != PAPI_FP_OPS && event != PAPI_SP_OPS && event != PAPI_DP_OPS)
		return pl_papi_error(PAPI_ENOEVNT);
	return rate_in_time(PL_RATE_FLOPS, event, rtime, ptime, flpops, mflops);
}

int PAPI_ipc(float *rtime, float *ptime, long long *ins, float *ipc)
{
	const int events[] = { PAPI_TOT_INS, PAPI_TOT_CYC };
	struct pl_rate_reading reading;

	if (!rtime || !ptime || !ins || !ipc)
		return pl_papi_error(PAPI_EINVAL);

	int err = lap(PL_RATE_IPC, events, 2, rtime, ptime, &reading);

	*ins = reading.values[0];
	*ipc = pl_ratio(reading.values[0], reading.values[1]);
	return err;
}

/* Adds an event unless it is there, since a set takes each once. Gives its index. */
static int include_event(int *events, int *count, int event)
{
	if (events[0] == event)
		return 0;
	events[*count] = event;
	return (*count)++;
}

static bool wants_reference_cycles(int first_event)
{
	const struct pl_rate_set *own = pl_rate_set_running();

	/* A running set keeps the events that it has, and a query is too slow for every call. */
	if (own && own->use == PL_RATE_EPC && own->first_event == first_event)
		return true;
	return pl_implicit_init() == PAPI_OK && PAPI_query_event(PAPI_REF_CYC) == PAPI_OK;
}

int PAPI_epc(int event, float *rtime, float *ptime, long long *ref, long long *core, long long *evt,
	     float *epc)
{
	int events[3] = { event ? event : PAPI_TOT_INS }, count = 1;
	struct pl_rate_reading reading;

	if (!rtime || !ptime || !ref || !core || !evt || !epc)
		return pl_papi_error(PAPI_EINVAL);

	int core_at = include_event(events, &count, PAPI_TOT_CYC);
	int ref_at = include_event(events, &count, PAPI_REF_CYC);

	/* Reference cycles come last, and read as 0 where they are left out. */
	if (ref_at && !wants_reference_cycles(events[0]))
		count--;

	int err = lap(PL_RATE_EPC, events, count, rtime, ptime, &reading);

	*evt = reading.values[0];
	*core = reading.values[core_at];
	*ref = reading.values[ref_at];
	*epc = pl_ratio(*evt, *core);
	return err;
}

int PAPI_rate_stop(void)
{
	const struct pl_rate_set *own = pl_rate_set_running();

	if (!own || own->use == PL_RATE_COUNTERS)
		return pl_papi_error(PAPI_ENOEVNT);
	pl_rate_set_stop();
	return PAPI_OK;
}
