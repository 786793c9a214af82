// profiled STEP...: a program with a CUPTI client of its own, on a real GPU.
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

#include <cupti.h>

constexpr size_t BUFFER_SIZE = 1 << 20;
constexpr uint64_t NS_PER_S = 1000000000;

static clockid_t own_clock = CLOCK_REALTIME;
static int nr_kernels, nr_others, nr_wrong_times;

__global__ void empty()
{
}

static uint64_t CUPTIAPI now()
{
	timespec time;

	clock_gettime(own_clock, &time);
	return time.tv_sec * NS_PER_S + time.tv_nsec;
}

static void CUPTIAPI ignore(void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *)
{
}

static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
	*buffer = static_cast<uint8_t *>(malloc(*size = BUFFER_SIZE));
	*most_records = 0;
}

static void CUPTIAPI take(CUcontext, uint32_t, uint8_t *buffer, size_t, size_t used)
{
	CUpti_Activity *record = nullptr;

	while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
		auto *kernel = reinterpret_cast<CUpti_ActivityKernel9 *>(record);
		bool is_kernel = record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

		++(is_kernel ? nr_kernels : nr_others);
		nr_wrong_times += is_kernel && now() + NS_PER_S - kernel->start > 60 * NS_PER_S;
	}
	free(buffer);
}

static int take_step(const std::string &step)
{
	CUpti_SubscriberHandle subscriber;

	if (step == "launch") {
		empty<<<1, 32>>>();
		return cudaDeviceSynchronize();
	}
	if (step == "subscribe")
		return cuptiSubscribe(&subscriber, ignore, nullptr);
	if (step == "clock") {
		own_clock = CLOCK_BOOTTIME;
		return cuptiActivityRegisterTimestampCallback(now);
	}
	if (step == "start")
		return cuptiActivityRegisterCallbacks(lend, take) ?:
			       cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
	return cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		printf("%s gave %d\n", argv[i], take_step(argv[i]));
	printf("%d kernels, %d other records, %d wrong times\n", nr_kernels, nr_others,
	       nr_wrong_times);
}
