#include "regions/imports.h"

#include <link.h>
#include <string.h>
#include <sys/mman.h>

#include "base/fork.h"

/* From glibc 2.35. It finds a module only once the loader has relocated it. */
extern int find_object(void *address, void *result) __asm__("_dl_find_object")
	__attribute__((weak));

/* A slot may never be bound, so the scan that has left one alone is repeated only so often. */
#define MOST_REPEATS 16

/* It changes under the lock that dl_iterate_phdr() holds. */
static struct {
	unsigned int generation; /* of the process that has loaded libperfloom */
	/* Those that were there by then are relocated, unless one has been unloaded since. */
	size_t nr_early;
	unsigned long long early_unloads;
	unsigned long long handled_loads;
	unsigned int nr_repeats; /* of the scan, since `handled_loads` was set */
} modules;

struct module {
	const struct dl_phdr_info *info;
	const Elf64_Sym *symbols;
	const char *names;
	const uint32_t *hashes;
	struct {
		const Elf64_Rela *items;
		size_t size;
	} relocations[2];
	size_t nr_relative; /* The first table starts with so many that name no symbol. */
};

struct scan {
	struct pl_import *imports, *end;
	size_t index; /* of the next module */
	bool any_defined, missed_one;
};

static const Elf64_Phdr *segment_at(const struct dl_phdr_info *info, uint32_t type,
				    uint64_t address)
{
	for (const Elf64_Phdr *at = info->dlpi_phdr; at < info->dlpi_phdr + info->dlpi_phnum; at++)
		if (at->p_type == type &&
		    (!address || address - info->dlpi_addr - at->p_vaddr < at->p_memsz))
			return at;
	return NULL;
}

/*
 * The loader adds the module's base to the addresses of a dynamic section, if it can write there.
 */
static struct module read_module(const struct dl_phdr_info *info)
{
	const Elf64_Phdr *dynamic = segment_at(info, PT_DYNAMIC, 0);
	struct module module = { info };

	for (const Elf64_Dyn *at = dynamic ? (void *)(info->dlpi_addr + dynamic->p_vaddr) : NULL;
	     at && at->d_tag != DT_NULL; at++) {
		uint64_t value = at->d_un.d_val;
		void *pointer = (void *)(value + (value < info->dlpi_addr ? info->dlpi_addr : 0));

		if (at->d_tag == DT_SYMTAB)
			module.symbols = pointer;
		else if (at->d_tag == DT_STRTAB)
			module.names = pointer;
		else if (at->d_tag == DT_GNU_HASH)
			module.hashes = pointer;
		else if (at->d_tag == DT_RELA || at->d_tag == DT_JMPREL)
			module.relocations[at->d_tag == DT_JMPREL].items = pointer;
		else if (at->d_tag == DT_RELASZ || at->d_tag == DT_PLTRELSZ)
			module.relocations[at->d_tag == DT_PLTRELSZ].size = value;
		else if (at->d_tag == DT_RELACOUNT)
			module.nr_relative = value;
	}
	return module.symbols && module.names ? module : (struct module){ info };
}

/* A GNU hash table has four numbers, a filter, the buckets, and a hash for each symbol in those. */
static const Elf64_Sym *find_symbol(const struct module *module, const char *name)
{
	uint32_t hash = 5381;

	if (!module->hashes || !module->hashes[0])
		return NULL;
	for (const char *at = name; *at; at++)
		hash = hash * 33 + (unsigned char)*at;

	const uint32_t *buckets = module->hashes + 4 + 2 * (size_t)module->hashes[2];
	const uint32_t *chain = buckets + module->hashes[0];

	for (uint32_t i = buckets[hash % module->hashes[0]]; i; i++) {
		const Elf64_Sym *symbol = &module->symbols[i];

		if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
		    strcmp(module->names + symbol->st_name, name) == 0)
			return symbol;
		if (chain[i - module->hashes[1]] & 1)
			break;
	}
	return NULL;
}

static void *find_function(const struct module *module, const char *name)
{
	const Elf64_Sym *symbol = find_symbol(module, name);

	return symbol ? (void *)(module->info->dlpi_addr + symbol->st_value) : NULL;
}

static bool is_early(const struct dl_phdr_info *info, size_t index)
{
	return index < modules.nr_early && info->dlpi_subs == modules.early_unloads;
}

/* Slots may lead to a definition already, so that one stays the real one while it is loaded. */
static int find_definitions(struct dl_phdr_info *info, size_t size, void *data)
{
	struct module module = read_module(info);
	struct scan *scan = data;
	bool early = is_early(info, scan->index++);

	for (struct pl_import *import = scan->imports; import < scan->end; import++) {
		void *function = find_function(&module, import->name);

		if (function && (!import->nr_definers++ || function == import->real)) {
			import->found = function;
			import->is_early = early;
		}
		scan->any_defined |= function != NULL;
	}
	return 0;
}

/* The loader makes the whole pages of PT_GNU_RELRO read-only. */
static void write_slot(const struct dl_phdr_info *info, void **slot, void *value)
{
	const Elf64_Phdr *relro = segment_at(info, PT_GNU_RELRO, (uintptr_t)slot);
	size_t size = (size_t)getpagesize();
	uintptr_t page = (uintptr_t)slot / size * size;
	bool is_protected =
		relro && page + size <= info->dlpi_addr + relro->p_vaddr + relro->p_memsz;

	if (is_protected && mprotect((void *)page, size, PROT_READ | PROT_WRITE) != 0)
		return;
	PUBLISH(*slot, value);
	if (is_protected)
		mprotect((void *)page, size, PROT_READ);
}

/*
 * A slot that is bound lazily leads into its own module until the first call. Where it will lead is
 * certain only if the definition was there at the start: a later one can still be overtaken.
 */
static void redirect_slot(struct scan *scan, const struct dl_phdr_info *info, void **slot,
			  struct pl_import *import)
{
	const Elf64_Phdr *segment = segment_at(info, PT_LOAD, (uintptr_t)slot);
	void *target = READ_ONCE(*slot);

	WRITE_ONCE(import->is_imported, true);
	if (!import->replacement || !import->real || (import->needs && !import->needs->real) ||
	    !segment || !(segment->p_flags & PF_W) || !target)
		return;

	bool is_unbound = segment_at(info, PT_LOAD, (uintptr_t)target);

	if (target == import->real || (is_unbound && import->nr_definers == 1 && import->is_early))
		write_slot(info, slot, import->replacement);
	else if (is_unbound)
		scan->missed_one = true;
}

static void redirect_relocation(struct scan *scan, const struct module *module,
				const Elf64_Rela *relocation)
{
	const Elf64_Sym *symbol = &module->symbols[ELF64_R_SYM(relocation->r_info)];
	const char *name = module->names + symbol->st_name;

	if (symbol->st_shndx != SHN_UNDEF ||
	    !pl_arch_is_import_slot(ELF64_R_TYPE(relocation->r_info)))
		return;
	for (struct pl_import *import = scan->imports; import < scan->end; import++)
		if (*name == *import->name && strcmp(name, import->name) == 0)
			redirect_slot(scan, module->info,
				      (void **)(module->info->dlpi_addr + relocation->r_offset),
				      import);
}

static void redirect_relocations(struct scan *scan, const struct module *module)
{
	for (size_t table = 0; table < ARRAY_SIZE(module->relocations); table++)
		for (size_t i = table ? 0 : module->nr_relative;
		     module->relocations[table].items &&
		     i < module->relocations[table].size / sizeof(Elf64_Rela);
		     i++)
			redirect_relocation(scan, module, &module->relocations[table].items[i]);
}

static bool is_relocated(const struct dl_phdr_info *info, size_t index)
{
	const Elf64_Phdr *first = segment_at(info, PT_LOAD, 0);
	uint64_t result[32];

	if (is_early(info, index))
		return true;
	return first && find_object &&
	       find_object((void *)(info->dlpi_addr + first->p_vaddr), result) == 0;
}

static int redirect_module(struct dl_phdr_info *info, size_t size, void *data)
{
	struct module module = read_module(info);
	struct scan *scan = data;

	if (!is_relocated(info, scan->index++)) {
		scan->missed_one |= find_object != NULL;
		return 0;
	}
	redirect_relocations(scan, &module);
	return 0;
}

/* The lock of dl_iterate_phdr() is recursive, so this makes both passes under it. */
static int scan_if_changed(struct dl_phdr_info *info, size_t size, void *data)
{
	struct scan *scan = data;

	if (info->dlpi_adds == modules.handled_loads)
		return 1;
	for (struct pl_import *import = scan->imports; import < scan->end; import++) {
		import->found = NULL;
		import->nr_definers = 0;
	}
	dl_iterate_phdr(find_definitions, scan);
	for (struct pl_import *import = scan->imports; import < scan->end; import++)
		PUBLISH(import->real, import->found);
	scan->index = 0;
	if (scan->any_defined)
		dl_iterate_phdr(redirect_module, scan);
	if (!scan->missed_one || ++modules.nr_repeats == MOST_REPEATS) {
		modules.handled_loads = info->dlpi_adds;
		modules.nr_repeats = 0;
	}
	return 1;
}

/*
 * A fork leaves that lock taken for good if another thread of the parent held it. So a fork waits
 * for our scans, and its child makes none unless it is sure to have had no other thread.
 */
void pl_redirect_imports(struct pl_import *imports, size_t count)
{
	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_IMPORTS);

	if (pl_generation() == modules.generation || pl_is_single_threaded())
		dl_iterate_phdr(scan_if_changed, &(struct scan){ imports, imports + count });
}

/* The loader adds the module's base to a symbol's value, and the sum may wrap around. */
static bool write_symbol(const struct dl_phdr_info *info, const Elf64_Sym *symbol, void *function)
{
	Elf64_Addr *value = (Elf64_Addr *)&symbol->st_value;
	uint32_t flags = segment_at(info, PT_LOAD, (uintptr_t)value)->p_flags;
	int access = PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);
	size_t size = (size_t)getpagesize();
	void *page = (void *)((uintptr_t)value / size * size);

	if (mprotect(page, size, access | PROT_WRITE) != 0)
		return false;
	PUBLISH(*value, (uintptr_t)function - info->dlpi_addr);
	mprotect(page, size, access);
	return true;
}

static int redirect_symbols(struct dl_phdr_info *info, size_t size, void *data)
{
	struct module module = read_module(info);
	struct scan *scan = data;

	for (struct pl_import *import = scan->imports; import < scan->end; import++)
		if (import->real && find_function(&module, import->name) == import->real &&
		    !write_symbol(info, find_symbol(&module, import->name), import->replacement))
			return errno;
	return 0;
}

/* A slot that leads to the function has been relocated, whenever its module was loaded. */
static int redirect_bound_slots(struct dl_phdr_info *info, size_t size, void *data)
{
	struct module module = read_module(info);

	redirect_relocations(data, &module);
	return 0;
}

int pl_redirect_exports(struct pl_import *imports, size_t count)
{
	PL_KEEP_ERRNO;
	PL_GUARD(PL_LOCK_IMPORTS);
	struct scan scan = { imports, imports + count };
	int error = dl_iterate_phdr(redirect_symbols, &scan);

	return error ? -error : dl_iterate_phdr(redirect_bound_slots, &scan);
}

static int count_module(struct dl_phdr_info *info, size_t size, void *data)
{
	modules.nr_early++;
	modules.early_unloads = info->dlpi_subs;
	return 0;
}

__attribute__((constructor(103))) static void count_early_modules(void)
{
	modules.generation = pl_generation();
	dl_iterate_phdr(count_module, NULL);
}
