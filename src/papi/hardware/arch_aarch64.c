/* What the kernel says of an arm64 CPU. No register describes its TLBs. */
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "papi/hardware/hardware.h"

/* PAPI's vendor codes are Arm's implementer codes. */
static const char *vendor_name(int implementer)
{
	switch (implementer) {
	case PAPI_VENDOR_ARM_ARM:
		return "ARM_ARM";
	case PAPI_VENDOR_ARM_BROADCOM:
		return "ARM_BROADCOM";
	case PAPI_VENDOR_ARM_CAVIUM:
		return "ARM_CAVIUM";
	case PAPI_VENDOR_ARM_FUJITSU:
		return "ARM_FUJITSU";
	case PAPI_VENDOR_ARM_HISILICON:
		return "ARM_HISILICON";
	case PAPI_VENDOR_ARM_APM:
		return "ARM_APM";
	case PAPI_VENDOR_ARM_QUALCOMM:
		return "ARM_QUALCOMM";
	default:
		return NULL;
	}
}

void pl_hardware_identify(PAPI_hw_info_t *info, const char *cpuinfo)
{
	int implementer = (int)pl_proc_number(cpuinfo, "CPU implementer");
	const char *vendor = vendor_name(implementer);

	info->vendor = vendor ? implementer : PAPI_VENDOR_ARM;
	pl_hardware_copy(info->vendor_string, vendor ?: "ARM");
	info->cpuid_family = (int)pl_proc_number(cpuinfo, "CPU architecture");
	info->cpuid_model = (int)pl_proc_number(cpuinfo, "CPU part");
	info->cpuid_stepping = (int)pl_proc_number(cpuinfo, "CPU variant");
	info->model = info->cpuid_model;
	info->revision = (float)pl_proc_number(cpuinfo, "CPU revision");

	/* Most kernels give a model name to 32-bit programs alone. */
	snprintf(info->model_string, sizeof(info->model_string), "implementer %#x, part %#x",
		 implementer, info->cpuid_model);
	pl_hardware_copy(info->model_string, pl_proc_field(cpuinfo, "model name"));

	info->virtualized = pl_read_text("/sys/hypervisor/type", info->virtual_vendor_string,
					 sizeof(info->virtual_vendor_string)) > 0;
}

/* The CPU's time counter runs at a rate of its own, which is often 100 times below the core's. */
long long PAPI_get_real_cyc(void)
{
	return (long long)pl_mul_div(pl_now_ns(), pl_papi_hz(), NS_PER_S);
}
