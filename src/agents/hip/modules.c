#include "agents/hip/modules.h"

#include "base/map.h"

/* Hashes stand for the texts, so that a library's many long names need not be kept. */
struct kernel_key {
	uint64_t target, name;
};

struct module {
	const void *key;
	const void *bundle;			  /* Only a fat binary has it. */
	PL_MAP(struct { uint64_t key; }) targets; /* Those for which it has been read. */
	PL_MAP(struct described_kernel {
		struct kernel_key key;
		struct pl_hip_needs needs;
	})
	kernels;
};

struct reading {
	struct module *module;
	uint64_t target;
};

static PL_MAP(struct module) modules;

static void keep_kernel(const char *name, size_t length, const struct pl_hip_needs *needs,
			void *context)
{
	const struct reading *reading = context;
	struct described_kernel *kernel =
		pl_map_get(&reading->module->kernels, { reading->target, pl_hash(name, length) });

	if (kernel)
		kernel->needs = *needs;
}

static uint64_t hash_of(const char *text)
{
	return pl_hash(text, strlen(text));
}

static void read_once(struct module *module, struct pl_hip_image image, const char *target)
{
	struct reading reading = { module, hash_of(target) };

	if (!pl_map_find(&module->targets, reading.target) &&
	    pl_map_get(&module->targets, reading.target))
		pl_hip_each_kernel(image, target, keep_kernel, &reading);
}

static struct module *new_module(const void *handle)
{
	pl_hip_remove_module(handle);
	return pl_map_get(&modules, handle);
}

void pl_hip_add_fat_binary(const void *handle, const void *bundle)
{
	struct module *module = new_module(handle);

	if (module)
		module->bundle = bundle;
}

void pl_hip_add_module(const void *handle, struct pl_hip_image image, const char *target)
{
	struct module *module = new_module(handle);

	if (module)
		read_once(module, image, target);
}

void pl_hip_remove_module(const void *handle)
{
	struct module *module = pl_map_find(&modules, handle);

	if (!module)
		return;
	pl_map_free(&module->targets);
	pl_map_free(&module->kernels);
	pl_map_remove(&modules, module);
}

bool pl_hip_find_in_module(const void *handle, const char *name, const char *target,
			   struct pl_hip_needs *needs)
{
	struct module *module = pl_map_find(&modules, handle);

	if (!module)
		return false;
	if (module->bundle)
		read_once(module, (struct pl_hip_image){ module->bundle, PL_HIP_UNSIZED }, target);

	const struct described_kernel *kernel =
		pl_map_find(&module->kernels, { hash_of(target), hash_of(name) });

	if (kernel)
		*needs = kernel->needs;
	return kernel;
}
