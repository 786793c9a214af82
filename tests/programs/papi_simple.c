/*
 * Checks the timers, the rates and the counter calls of PAPI 5: papi_simple timers|rates|counters
 */
#include <papi.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "work.h"

#define MS 1000000LL

static int event_code(const char *name)
{
	int code;

	CHECK(PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT);
	CHECK(PAPI_event_name_to_code(name, &code) == PAPI_OK);
	return code;
}

static void timers(void)
{
	long long mhz = PAPI_get_hardware_info()->cpu_max_mhz;
	long long outer = (long long)clock_ns(CLOCK_MONOTONIC);
	long long real[] = { PAPI_get_real_nsec(), PAPI_get_real_usec(), PAPI_get_real_cyc() };
	long long virt[] = { PAPI_get_virt_nsec(), PAPI_get_virt_usec(), PAPI_get_virt_cyc() };

	CHECK(llabs(real[0] / 1000000000 - time(NULL)) < 60 &&
	      llabs(real[1] / 1000000 - time(NULL)) < 60);
	burn_ms(50);
	usleep(200000);
	virt[0] = PAPI_get_virt_nsec() - virt[0];
	virt[1] = (PAPI_get_virt_usec() - virt[1]) * 1000;
	virt[2] = (PAPI_get_virt_cyc() - virt[2]) * 1000 / mhz;
	real[0] = PAPI_get_real_nsec() - real[0];
	real[1] = (PAPI_get_real_usec() - real[1]) * 1000;
	real[2] = (PAPI_get_real_cyc() - real[2]) * 1000 / mhz;
	outer = (long long)clock_ns(CLOCK_MONOTONIC) - outer;

	for (int i = 0; i < 2; i++) {
		CHECK(real[i] >= 249 * MS && real[i] <= outer + MS);
		CHECK(virt[i] >= 49 * MS && virt[i] <= outer - 190 * MS);
	}
	/* The highest frequency can be several times the nominal one. */
	CHECK(real[2] > 50 * MS && real[2] < 2 * outer);
	CHECK(virt[2] > 10 * MS && virt[2] < real[2] - 40 * MS);
}

static void rates(void)
{
	int faults = event_code("perf::PAGE-FAULTS");
	long long ref, core, count;
	float real, cpu, rate;

	CHECK(PAPI_rate_stop() == PAPI_ENOEVNT);
	CHECK(PAPI_flops_rate(PAPI_TOT_CYC, &real, &cpu, &count, &rate) == PAPI_ENOEVNT);
	CHECK(PAPI_flips_rate(PAPI_FP_OPS, &real, &cpu, &count, &rate) == PAPI_ENOEVNT);
	CHECK(PAPI_ipc(&real, &cpu, NULL, &rate) == PAPI_EINVAL);
	CHECK((PAPI_ipc(&real, &cpu, &count, &rate) == PAPI_OK) ==
	      (PAPI_query_event(PAPI_TOT_INS) == PAPI_OK));

	CHECK(PAPI_epc(faults, &real, &cpu, &ref, &core, &count, &rate) == PAPI_OK);
	CHECK(real == 0 && cpu == 0 && core == 0 && count == 0 && rate == 0);
	for (int lap = 0; lap < 2; lap++) {
		touch_pages(1000);
		burn_ms(20);
		usleep(20000);
		CHECK(PAPI_epc(faults, &real, &cpu, &ref, &core, &count, &rate) == PAPI_OK);
		CHECK(count >= 1000 && count < 1200 && core > MS);
		CHECK(cpu > 0.019 && real > cpu + 0.015);
		CHECK(rate * core > 0.99 * count && rate * core < 1.01 * count);
	}

	/* Regions and rates make way for each other. */
	CHECK(PAPI_hl_region_begin("a") == PAPI_OK && PAPI_hl_region_end("a") == PAPI_OK);
	CHECK(PAPI_rate_stop() == PAPI_ENOEVNT);
	CHECK(PAPI_epc(faults, &real, &cpu, &ref, &core, &count, &rate) == PAPI_OK && count == 0);
	CHECK(PAPI_rate_stop() == PAPI_OK);
}

static void *count_and_leave(void *event)
{
	CHECK(PAPI_start_counters(event, 1) == PAPI_OK);
	return NULL;
}

static void counters(void)
{
	int events[] = { event_code("perf::PAGE-FAULTS"), event_code("perf::TASK-CLOCK") }, status;
	long long values[2], count;
	float real, cpu, rate;
	pthread_t thread;

	CHECK(PAPI_num_counters() >= 0);
	CHECK(PAPI_stop_counters(values, 2) == PAPI_ENOTRUN);
	CHECK(PAPI_start_counters(events, 2) == PAPI_OK);
	CHECK(PAPI_start_counters(events, 2) == PAPI_EINVAL);
	CHECK(PAPI_flops(&real, &cpu, &count, &rate) == PAPI_EINVAL);
	CHECK(PAPI_read_counters(values, 1) == PAPI_EINVAL);

	touch_pages(1000);
	burn_ms(10);
	CHECK(PAPI_read_counters(values, 2) == PAPI_OK);
	CHECK(values[0] >= 1000 && values[0] < 1200 && values[1] >= 9 * MS);
	touch_pages(500);
	CHECK(PAPI_accum_counters(values, 2) == PAPI_OK);
	CHECK(values[0] >= 1500 && values[0] < 1700);

	if (fork() == 0) {
		CHECK(PAPI_stop_counters(values, 2) == PAPI_ENOTRUN);
		CHECK(PAPI_start_counters(events, 2) == PAPI_OK);
		CHECK(PAPI_stop_counters(values, 2) == PAPI_OK);
		exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
	for (int i = 0; i < 100; i++) {
		CHECK(pthread_create(&thread, NULL, count_and_leave, events) == 0);
		pthread_join(thread, NULL);
	}
	CHECK(PAPI_read_counters(values, 2) == PAPI_OK);
	touch_pages(300);
	CHECK(PAPI_stop_counters(values, 2) == PAPI_OK);
	CHECK(values[0] >= 300 && values[0] < 500);

	/* After PAPI_shutdown() there is nothing left to stop, and nothing in the way. */
	CHECK(PAPI_start_counters(events, 2) == PAPI_OK);
	PAPI_shutdown();
	events[0] = event_code("perf::TASK-CLOCK");
	CHECK(PAPI_start_counters(events, 1) == PAPI_OK);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	if (strcmp(argv[1], "timers") == 0)
		timers();
	else if (strcmp(argv[1], "rates") == 0)
		rates();
	else
		counters();
	return 0;
}
