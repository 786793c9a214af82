/* Names the sites, a module at a time, and writes them and the trie to the profile. */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/progress.h"
#include "profile/samples.h"
#include "symbols/demangle.h"
#include "symbols/places.h"
#include "unwind/unwinder.h"

/* Inflating glibc's DWARF would take longer than a run with so few samples did. */
#define FEW_SAMPLES 50
#define QUICK_TO_INFLATE (128 << 10)

#define ANONYMOUS_MODULE "[jit]"
#define UNKNOWN_FUNCTION "[unknown]"

/* The locations of a site have consecutive ids, from the outermost function to the innermost. */
struct locations {
	uint32_t first, count;
};

struct store {
	struct pl_unwinder *unwinder;
	struct pl_profile *profile;
	struct locations *locations; /* by site id */
	struct pl_paths ids; /* module path, build id, source file, function: the profile's ids */

	/* The module at hand. */
	const struct pl_path *module;
	const char *module_name;
	struct pl_places places;
	uint32_t *scope_functions; /* by scope id */
};

static uint32_t *id_of(const struct pl_path *path)
{
	return path->data;
}

static struct pl_path *add_pair(struct store *store, size_t parent, const char *a, const char *b)
{
	const struct pl_path *first = pl_paths_add(&store->ids, parent, a, strlen(a));

	store->unwinder->out_of_memory |= !first;
	if (!first)
		return NULL;

	struct pl_path *second = pl_paths_add(&store->ids, first->id, b, strlen(b));

	store->unwinder->out_of_memory |= !second;
	return second;
}

/* Units reach one header by different paths, so only the last part tells functions apart. */
static uint32_t function_id(struct store *store, const char *name, const char *file)
{
	struct pl_function_record record = { *id_of(store->module), name, file ? file : "" };
	const struct pl_path *path =
		add_pair(store, store->module->id, basename(record.file), name);

	if (path && !*id_of(path))
		*id_of(path) = pl_profile_add_function(store->profile, &record);
	return path ? *id_of(path) : 0;
}

/* Compilers split and specialise a function as name.cold, name.isra.0 and so on. */
static void drop_clone_suffix(char *name)
{
	static const char *const kinds[] = { ".cold", ".part",	   ".isra",	  ".constprop",
					     ".llvm", ".lto_priv", ".localalias", ".specialized" };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		char *suffix = strstr(name, kinds[i]);
		const char *rest = suffix ? suffix + strlen(kinds[i]) : NULL;

		if (rest && (!rest[0] || (rest[0] == '.' && isalnum((unsigned char)rest[1]))))
			*suffix = '\0';
	}
}

static uint32_t symbol_function(struct store *store, const struct pl_symbol *symbol,
				const char *file)
{
	pl_autofree char *raw = strndup(symbol->name, symbol->length);
	pl_autofree char *demangled = NULL;
	char *stub;

	if (raw) {
		/* Only names from ELF have a start. A JIT's are free text. */
		if (symbol->start)
			drop_clone_suffix(raw);
		demangled = pl_demangle(raw);
		if (!symbol->is_plt)
			return function_id(store, demangled ? demangled : raw, file);
		if (asprintf(&stub, "%s@plt", demangled ? demangled : raw) >= 0) {
			uint32_t id = function_id(store, stub, file);

			free(stub);
			return id;
		}
	}
	store->unwinder->out_of_memory = true;
	return 0;
}

static const struct pl_scope *scope_at(const struct store *store, uint32_t id)
{
	return &store->places.scopes.items[id - 1];
}

static uint32_t outermost_scope(const struct store *store, uint32_t id)
{
	while (id && scope_at(store, id)->parent)
		id = scope_at(store, id)->parent;
	return id;
}

static uint32_t scope_function(struct store *store, uint32_t id)
{
	const struct pl_scope *scope = scope_at(store, id);
	const char *name = scope->name ? scope->name : UNKNOWN_FUNCTION;
	struct pl_symbol symbol = { .name = name, .length = strlen(name) };

	if (!store->scope_functions[id])
		store->scope_functions[id] = symbol_function(store, &symbol, scope->file);
	return store->scope_functions[id];
}

struct origin {
	const void *origin;
	uint32_t function_id;
};

static int by_origin(const void *a, const void *b)
{
	return pl_compare((uintptr_t)((const struct origin *)a)->origin,
			  (uintptr_t)((const struct origin *)b)->origin);
}

/*
 * A symbol is the better name: it is the public alias, and has a static C++ function's namespace
 * and parameters. Inlined copies take it over, so that the function stays one.
 */
static int name_scopes_by_symbols(struct store *store)
{
	PL_VEC(struct origin) origins = { 0 };
	uint32_t *functions = store->scope_functions;
	int err = 0;

	pl_vec_for_each(place, &store->places) {
		uint32_t id = outermost_scope(store, place->scope);

		if (err || !id || functions[id] || !place->symbol.name)
			continue;
		functions[id] = symbol_function(store, &place->symbol, scope_at(store, id)->file);
		err = pl_vec_push(&origins,
				  (struct origin){ scope_at(store, id)->origin, functions[id] });
	}
	pl_vec_sort(&origins, by_origin);
	for (uint32_t id = 1; origins.count && id <= store->places.scopes.count; id++) {
		struct origin key = { .origin = scope_at(store, id)->origin };
		const struct origin *found =
			bsearch(&key, origins.items, origins.count, sizeof(key), by_origin);

		if (found && !functions[id])
			functions[id] = found->function_id;
	}
	pl_vec_free(&origins);
	return err;
}

static void add_location(struct store *store, uint32_t site, struct pl_location_record record)
{
	struct locations *locations = &store->locations[site];
	uint32_t id = pl_profile_add_location(store->profile, &record);

	if (!locations->count++)
		locations->first = id;
}

static void add_scope_locations(struct store *store, uint32_t site, uint32_t id, uint32_t line)
{
	const struct pl_scope *scope = scope_at(store, id);

	if (scope->parent)
		add_scope_locations(store, site, scope->parent, scope->call_line);
	add_location(store, site,
		     (struct pl_location_record){ scope_function(store, id), line,
						  store->unwinder->sites.items[site - 1].offset,
						  scope->parent != 0 });
}

static uint32_t nameless_function(struct store *store, const struct pl_place *place,
				  uint64_t offset)
{
	char name[320];

	if (!store->module_name)
		return function_id(store, ANONYMOUS_MODULE, NULL);
	if (place->fde_start)
		offset -= place->address - place->fde_start;
	snprintf(name, sizeof(name), "%.255s+0x%" PRIx64, store->module_name, offset);
	return function_id(store, name, NULL);
}

static int add_locations(struct store *store)
{
	pl_autofree uint32_t *functions = calloc(store->places.scopes.count + 1, sizeof(uint32_t));

	store->scope_functions = functions;
	if (!functions || name_scopes_by_symbols(store))
		return -ENOMEM;
	pl_vec_for_each(place, &store->places) {
		struct pl_location_record record = {
			.line = place->line,
			.offset = store->unwinder->sites.items[place->site - 1].offset,
		};

		if (place->scope) {
			add_scope_locations(store, place->site, place->scope, place->line);
			continue;
		}
		record.function_id = place->symbol.name ?
					     symbol_function(store, &place->symbol, NULL) :
					     nameless_function(store, place, record.offset);
		add_location(store, place->site, record);
	}
	return 0;
}

static bool wants_dwarf(const struct store *store, struct pl_module *module)
{
	GElf_Shdr header;

	return gelf_getshdr(pl_module_debug_section(module, "info"), &header) &&
	       (store->unwinder->nr_samples >= FEW_SAMPLES || !(header.sh_flags & SHF_COMPRESSED) ||
		header.sh_size <= QUICK_TO_INFLATE);
}

static int by_address(const void *a, const void *b)
{
	return pl_compare(((const struct pl_place *)a)->address,
			  ((const struct pl_place *)b)->address);
}

static int name_file(struct store *store, struct pl_module *module)
{
	struct pl_places *places = &store->places;
	int err = 0;

	if (module->elf) {
		pl_find_symbols(module, places);
		pl_find_plt_entries(module, places);
		if (wants_dwarf(store, module))
			err = pl_find_scopes(pl_module_dwarf(module), places);
	}
	if (!err)
		err = add_locations(store);
	pl_vec_free(&places->scopes);
	return err;
}

/* A forked child runs code that only its parent's map may list. */
static int name_anonymous(struct store *store, const struct pl_module *module)
{
	struct pl_file_bytes inherited = { 0 }, own = { 0 };

	if (module->forked_from)
		pl_find_jit_symbols(module->forked_from, &inherited, &store->places);
	pl_find_jit_symbols(module->pid, &own, &store->places);

	int err = add_locations(store);

	pl_file_bytes_close(&own);
	pl_file_bytes_close(&inherited);
	return err;
}

static int name_module(struct store *store, struct pl_module *module, const uint32_t *sites,
		       size_t count)
{
	struct pl_module_record record = { module->path ? module->path : ANONYMOUS_MODULE,
					   module->build_id };
	pl_autofree struct pl_place *places = calloc(count, sizeof(*places));

	store->module = add_pair(store, 0, record.path, record.build_id);
	if (!places || !store->module)
		return -ENOMEM;
	if (!*id_of(store->module))
		*id_of(store->module) = pl_profile_add_module(store->profile, &record);
	store->module_name = module->path ? basename(module->path) : NULL;

	pl_module_drop_if_overwritten(module);
	for (size_t i = 0; i < count; i++) {
		const struct pl_site *site = &store->unwinder->sites.items[sites[i] - 1];

		places[i].site = sites[i];
		if (!pl_module_address(module, site->offset, &places[i].address) && !module->path)
			places[i].address = site->offset;
		/* A handler returns to the first byte of its trampoline, with no call before. */
		places[i].address += site->rule.is_signal;
	}
	qsort(places, count, sizeof(*places), by_address);
	store->places = (struct pl_places){ .items = places, .count = count };
	return module->path ? name_file(store, module) : name_anonymous(store, module);
}

static void name_stand_in(struct store *store, uint32_t site)
{
	static const char *const names[] = {
		[PL_SITE_CUT] = PL_CUT_FUNCTION,
		[PL_SITE_KERNEL] = PL_KERNEL_FUNCTION,
		[PL_SITE_UNKNOWN] = UNKNOWN_FUNCTION,
	};
	struct pl_function_record record = { .name = names[site], .file = "" };
	uint32_t id = pl_profile_add_function(store->profile, &record);

	add_location(store, site, (struct pl_location_record){ .function_id = id });
}

static uint32_t module_of(const struct pl_unwinder *unwinder, uint32_t site)
{
	return unwinder->sites.items[site - 1].module_id;
}

static int by_module(const void *a, const void *b, void *unwinder)
{
	return pl_compare(module_of(unwinder, *(const uint32_t *)a),
			  module_of(unwinder, *(const uint32_t *)b));
}

static int name_sites(struct store *store)
{
	struct pl_unwinder *unwinder = store->unwinder;
	pl_autofree uint32_t *sites = calloc(unwinder->sites.count, sizeof(*sites));
	size_t count = 0;
	int err = 0;

	if (!sites)
		return -ENOMEM;
	/* A wrong guess leaves sites that are in no stack. */
	pl_vec_for_each(node, &unwinder->nodes)
		sites[node->site - 1] = node->site;
	for (size_t i = 0; i < unwinder->sites.count; i++) {
		if (sites[i] > PL_SITE_UNKNOWN)
			sites[count++] = sites[i];
		else if (sites[i])
			name_stand_in(store, sites[i]);
	}
	qsort_r(sites, count, sizeof(*sites), by_module, unwinder);
	for (size_t first = 0, end = 0; !err && first < count; first = end) {
		uint32_t id = module_of(unwinder, sites[first]);

		while (end < count && module_of(unwinder, sites[end]) == id)
			end++;
		pl_progress("Naming functions", first, count);
		err = name_module(store, unwinder->modules.all.items[id - 1], sites + first,
				  end - first);
	}
	return err;
}

/* A node comes after its parent, as the profile needs. */
static void add_stacks(struct store *store)
{
	const struct pl_unwinder *unwinder = store->unwinder;

	for (size_t i = 0; i < unwinder->nodes.count; i++) {
		const struct pl_stack_node *node = &unwinder->nodes.items[i];
		const struct locations *locations = &store->locations[node->site];
		uint32_t id = unwinder->stack_ids[node->parent];

		for (uint32_t j = 0; j < locations->count; j++)
			id = pl_profile_add_stack(
				store->profile,
				(struct pl_stack_record){ id, locations->first + j });
		unwinder->stack_ids[i + 1] = id;
		pl_progress("Storing stacks", i, unwinder->nodes.count);
	}
}

int pl_unwinder_store(struct pl_unwinder *unwinder, struct pl_profile *profile)
{
	pl_autofree struct locations *locations =
		calloc(unwinder->sites.count + 1, sizeof(*locations));
	struct store store = { unwinder, profile, locations, .ids.data_size = sizeof(uint32_t) };

	pl_index_free(&unwinder->node_index);
	unwinder->stack_ids = calloc(unwinder->nodes.count + 1, sizeof(*unwinder->stack_ids));
	if (!locations || !unwinder->stack_ids || name_sites(&store))
		unwinder->out_of_memory = true;
	else
		add_stacks(&store);
	pl_paths_free(&store.ids);
	return unwinder->out_of_memory ? pl_fail_memory() : 0;
}

uint64_t pl_unwinder_stack_id(const struct pl_unwinder *unwinder, uint32_t key)
{
	return unwinder->stack_ids[key];
}
