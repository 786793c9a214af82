/* The agent's stand-ins for the calls that give the runtime code, and name the kernels in it. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agents/hip/kernels.h"
#include "agents/hip/launch.h"
#include "agents/hip/modules.h"
#include "agents/hip/runtime.h"
#include "base/cancel.h"
#include "base/fork.h"

/* If a signal handler calls exit() during a launch, this thread may hold the lock already. */
static void forget_module(const void *module)
{
	PL_KEEP_ERRNO;

	if (!pl_hip_enter())
		return;
	pl_lock(PL_LOCK_GPU_AGENT);
	pl_hip_remove_module(module);
	pl_unlock(PL_LOCK_GPU_AGENT);
	pl_hip_leave();
}

/* A module is loaded for the current device. */
static void note_module(const void *module, struct pl_hip_image image)
{
	PL_HIP_KEEP_ERRORS;
	int current;
	const struct pl_hip_device *device =
		pl_hip()->hipGetDevice(&current) == HIP_SUCCESS ? pl_hip_device(current) : NULL;
	PL_GUARD(PL_LOCK_GPU_AGENT);

	pl_hip_add_module(module, image, device ? device->target : "");
}

static int after_loading(int error, void *const *module, const void *bytes)
{
	if (error == HIP_SUCCESS && pl_hip()->observed)
		note_module(*module, (struct pl_hip_image){ bytes, PL_HIP_UNSIZED });
	return error;
}

static void note_file(const void *module, const char *path)
{
	PL_KEEP_ERRNO;
	PL_UNCANCELLED;
	pl_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat file;

	if (fd < 0 || fstat(fd, &file) != 0)
		return;

	void *bytes = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return;
	note_module(module, (struct pl_hip_image){ bytes, file.st_size });
	munmap(bytes, file.st_size);
}

void *__hipRegisterFatBinary(const struct hip_fat_binary *binary)
{
	const struct pl_hip_runtime *hip = pl_hip();
	void *module = hip->__hipRegisterFatBinary ? hip->__hipRegisterFatBinary(binary) : NULL;

	if (hip->observed && module && binary->magic == HIP_FAT_BINARY_MAGIC) {
		PL_KEEP_ERRNO;
		PL_GUARD(PL_LOCK_GPU_AGENT);

		pl_hip_add_fat_binary(module, binary->bundle);
	}
	return module;
}

void __hipUnregisterFatBinary(void *module)
{
	forget_module(module);
	if (pl_hip()->__hipUnregisterFatBinary)
		pl_hip()->__hipUnregisterFatBinary(module);
}

void __hipRegisterFunction(void *module, const void *kernel, char *device_function,
			   const char *name, unsigned int thread_limit, void *tid, void *bid,
			   void *block, void *blocks, int *warp_size)
{
	const struct pl_hip_runtime *hip = pl_hip();

	if (hip->observed && name)
		pl_hip_add_kernel(kernel, PL_HIP_REGISTERED, module, name);
	if (hip->__hipRegisterFunction)
		hip->__hipRegisterFunction(module, kernel, device_function, name, thread_limit, tid,
					   bid, block, blocks, warp_size);
}

int hipModuleLoad(void **module, const char *path)
{
	int error = PL_HIP_NEXT(hipModuleLoad, module, path);

	if (error == HIP_SUCCESS && pl_hip()->observed)
		note_file(*module, path);
	return error;
}

int hipModuleLoadData(void **module, const void *image)
{
	return after_loading(PL_HIP_NEXT(hipModuleLoadData, module, image), module, image);
}

int hipModuleLoadDataEx(void **module, const void *image, unsigned int nr_options, int *options,
			void **values)
{
	return after_loading(
		PL_HIP_NEXT(hipModuleLoadDataEx, module, image, nr_options, options, values),
		module, image);
}

/* Once the runtime has let it go, another thread's new module may get the same handle. */
int hipModuleUnload(void *module)
{
	forget_module(module);
	return PL_HIP_NEXT(hipModuleUnload, module);
}

int hipModuleGetFunction(void **kernel, void *module, const char *name)
{
	int error = PL_HIP_NEXT(hipModuleGetFunction, kernel, module, name);

	if (error == HIP_SUCCESS && pl_hip()->observed)
		pl_hip_add_kernel(*kernel, PL_HIP_LOADED, module, name);
	return error;
}
