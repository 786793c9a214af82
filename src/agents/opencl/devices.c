/* Names a device so that every process of the host names it alike. */
#include <stdio.h>

#include "agents/opencl/layer.h"
#include "gpu/launches.h"

/* Of cl_khr_pci_bus_info and cl_amd_device_attribute_query, which older headers lack. */
#define PCI_BUS_INFO 0x410f
#define AMD_TOPOLOGY 0x4037
#define AMD_TOPOLOGY_IS_PCI 1

#define MOST_DEVICES 64

#define ASK(device, what, answer)                                                             \
	(pl_cl->clGetDeviceInfo(device, what, sizeof(__typeof__(answer)), &(answer), NULL) == \
	 CL_SUCCESS)

static cl_device_id root_of(cl_device_id device)
{
	cl_device_id parent = NULL;

	return ASK(device, CL_DEVICE_PARENT_DEVICE, parent) && parent ? root_of(parent) : device;
}

/* Gives the device's place among those of its platform, or -1. */
static int number_of(cl_device_id device)
{
	cl_device_id all[MOST_DEVICES] = { 0 };
	cl_platform_id platform;

	if (ASK(device, CL_DEVICE_PLATFORM, platform))
		pl_cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, all, NULL);
	for (int i = 0; i < MOST_DEVICES; i++)
		if (all[i] == device)
			return i;
	return -1;
}

uint64_t pl_cl_device_text(cl_device_id device)
{
	struct {
		cl_uint domain, bus, device, function;
	} pci;
	struct {
		cl_uint type;
		cl_uchar unused[17], bus, device, function;
	} amd;
	char name[256] = "", address[48] = "";
	int number;

	device = root_of(device);
	pl_cl->clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof(name) - 1, name, NULL);
	if (ASK(device, PCI_BUS_INFO, pci))
		snprintf(address, sizeof(address), "%04x:%02x:%02x.%x", pci.domain, pci.bus,
			 pci.device, pci.function);
	else if (ASK(device, AMD_TOPOLOGY, amd) && amd.type == AMD_TOPOLOGY_IS_PCI)
		snprintf(address, sizeof(address), "%02x:%02x.%x", amd.bus, amd.device,
			 amd.function);
	else if ((number = number_of(device)) >= 0)
		snprintf(address, sizeof(address), "#%d", number);
	return pl_launch_device(name, address);
}
