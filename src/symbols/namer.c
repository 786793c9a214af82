#include "symbols/namer.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/progress.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_reader.h"
#include "symbols/plt.h"
#include "symbols/python_name.h"
#include "symbols/table.h"

#define QUICK_TO_INFLATE (128 << 10)
#define MOST_IDLE_ROUNDS 8 /* after which the symbols of a module are dropped */

struct module {
	struct pl_elf elf;
	struct pl_symbol_table symbols;
	bool has_symbols;
	bool dwarf_failed;
	char *python_name;
	unsigned int last_round;
};

struct pl_namer {
	PL_MAP(struct known_module {
		const struct pl_code *key;
		struct module *module;
	})
	modules;
	struct pl_dwarf_reader reader;
	struct pl_dwarf_answer answer;
	unsigned int round; /* counts the calls of pl_name_places() */

	/* Demangling is slow, so each symbol keeps its result. */
	struct pl_names symbols;
	pl_strings functions; /* by the symbol's id, less 1 */
};

/* One module's part of a call of pl_name_places(). */
struct job {
	struct pl_namer *namer;
	struct module *module;
	const struct pl_place *places;
	size_t count;
	unsigned int flags;
	pl_named_frame_visitor *visit;
	void *data;
};

struct pl_namer *pl_namer_create(void)
{
	return calloc(1, sizeof(struct pl_namer));
}

void pl_namer_destroy(struct pl_namer *namer)
{
	if (!namer)
		return;
	pl_dwarf_free(&namer->reader);
	pl_vec_for_each(known, &namer->modules) {
		pl_symbols_free(&known->module->symbols);
		pl_elf_close(&known->module->elf);
		free(known->module->python_name);
		free(known->module);
	}
	pl_map_free(&namer->modules);
	pl_vec_free(&namer->answer.frames);
	pl_vec_free(&namer->answer.ends);
	pl_names_free(&namer->symbols);
	pl_strings_free(&namer->functions);
	free(namer);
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

/* The name that people know a symbol by. NULL if there is no memory. */
static const char *function_name(struct job *job, const char *symbol, size_t length)
{
	struct pl_namer *namer = job->namer;
	uint32_t id = pl_names_add(&namer->symbols, symbol, length);

	if (id > namer->functions.count) {
		pl_autofree char *plain = strndup(symbol, length);

		/* A JIT's names are free text. */
		if (plain && job->places->code->kind != PL_CODE_ANONYMOUS)
			drop_clone_suffix(plain);
		if (!plain ||
		    pl_strings_add(&namer->functions, pl_demangle(plain) ?: pl_steal(&plain)) != 0)
			return NULL;
	}
	return id ? namer->functions.items[id - 1] : NULL;
}

static int visit_frame(struct job *job, const struct pl_place *place, struct pl_named_frame frame)
{
	if (!frame.function)
		return pl_fail_memory();
	frame.module = place->code->path;
	frame.build_id = job->module->elf.build_id;
	frame.file = frame.file ?: "";
	return job->visit(place, &frame, job->data);
}

static const struct pl_symbol *symbol_at(struct module *module, uint64_t address)
{
	const struct pl_range *function = pl_ranges_find(&module->symbols.ranges, address) ?
						  NULL :
						  pl_elf_function_at(&module->elf, address);

	return pl_find_symbol(&module->symbols, address, function ? function->start : 0);
}

/*
 * A symbol is the better name: it is the public alias, and has a static C++ function's namespace
 * and parameters. Inlined copies take it over, so that the function stays one.
 */
static int name_by_dwarf(struct job *job, const struct pl_place *place, uint64_t address,
			 const struct pl_source_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct pl_symbol *symbol =
			i && !frames[i].whole_copy ?
				NULL :
				symbol_at(job->module, i ? frames[i].whole_copy : address);
		const char *name = *frames[i].name ? frames[i].name : PL_UNKNOWN_FUNCTION;

		PL_TRY(visit_frame(
			job, place,
			(struct pl_named_frame){
				.function =
					symbol ? function_name(job, symbol->name, symbol->length) :
						 function_name(job, name, strlen(name)),
				.file = frames[i].file,
				.line = frames[i].line,
				.inlined = i > 0 }));
	}
	return 0;
}

/* `address` is 0 if the file does not tell it. */
static int name_by_symbols(struct job *job, const struct pl_place *place, uint64_t address,
			   uint32_t line)
{
	struct pl_elf *elf = &job->module->elf;
	const struct pl_symbol *symbol = address ? symbol_at(job->module, address) : NULL;
	const char *target = address && !symbol ? pl_plt_target(elf, address) : NULL;
	const struct pl_range *function =
		address && !symbol ? pl_elf_function_at(elf, address) : NULL;
	struct pl_named_frame frame = { .line = line };
	char name[4096];

	if (symbol) {
		frame.function = function_name(job, symbol->name, symbol->length);
	} else if (target) {
		target = function_name(job, target, strlen(target));
		snprintf(name, sizeof(name), "%.4000s@plt", target ?: "");
		frame.function = target ? name : NULL;
	} else {
		snprintf(name, sizeof(name), "%.255s+0x%" PRIx64, basename(place->code->path),
			 place->offset - (function ? address - function->start : 0));
		frame.function = name;
	}
	return visit_frame(job, place, frame);
}

/* The file with the DWARF that is to be read, or NULL. */
static Elf *wanted_dwarf(struct module *module, unsigned int flags)
{
	Elf *elf = pl_elf_with_dwarf(&module->elf);
	GElf_Shdr header;

	if (module->dwarf_failed || !gelf_getshdr(pl_debug_section(elf, "info"), &header))
		return NULL;
	return (flags & PL_NAME_QUICKLY) && (header.sh_flags & SHF_COMPRESSED) &&
			       header.sh_size > QUICK_TO_INFLATE ?
		       NULL :
		       elf;
}

static int name_in_file(struct job *job)
{
	struct module *module = job->module;
	const struct pl_code *code = job->places->code;
	struct pl_dwarf_answer *answer = &job->namer->answer;
	pl_autofree uint64_t *addresses = calloc(job->count, sizeof(*addresses));
	/* A file that has been written over no longer holds the code that ran. */
	bool is_intact =
		code->file.copied || !pl_file_bytes_are_overwritten(&code->file, code->path);
	Elf *dwarf = is_intact ? wanted_dwarf(module, job->flags) : NULL;

	if (!addresses)
		return pl_fail_memory();
	if (is_intact && !module->has_symbols)
		PL_TRY(pl_read_elf_symbols(&module->symbols, &module->elf));
	for (size_t i = 0; is_intact && i < job->count; i++)
		pl_elf_address(&module->elf, job->places[i].offset, &addresses[i]);
	answer->ends.count = 0;
	if (dwarf && !pl_dwarf_ask(&job->namer->reader, dwarf, addresses, job->count, answer))
		module->dwarf_failed = true;
	for (size_t i = 0, first = 0; i < job->count; i++) {
		size_t count = answer->ends.count ? answer->ends.items[i] - first : 0;
		const struct pl_source_frame *frames = count ? &answer->frames.items[first] : NULL;

		/* Assembly has lines, but no functions. */
		if (count > 1 || (count && *frames->name))
			PL_TRY(name_by_dwarf(job, &job->places[i], addresses[i], frames, count));
		else
			PL_TRY(name_by_symbols(job, &job->places[i], addresses[i],
					       count ? frames->line : 0));
		first += count;
	}
	return 0;
}

static int name_in_memory(struct job *job)
{
	const struct pl_code *code = job->places->code;
	struct pl_symbol_table *symbols = &job->module->symbols;
	bool is_jit = code->kind == PL_CODE_ANONYMOUS;

	if (!job->module->has_symbols)
		PL_TRY(is_jit ? pl_read_jit_symbols(symbols, code, !(job->flags & PL_NAME_LAST)) :
				pl_read_kernel_symbols(symbols));
	for (const struct pl_place *place = job->places; place < job->places + job->count;
	     place++) {
		const struct pl_symbol *symbol =
			is_jit ? pl_find_jit_symbol(symbols, place->offset) :
				 pl_find_symbol(symbols, place->offset, 0);
		struct pl_named_frame frame = { .function = is_jit ? PL_JIT_MODULE :
								     PL_UNKNOWN_FUNCTION,
						.is_provisional = is_jit && !symbol };

		if (symbol)
			frame.function = function_name(job, symbol->name, symbol->length);
		PL_TRY(visit_frame(job, place, frame));
	}
	return 0;
}

static int name_in_python(struct job *job)
{
	const struct pl_code *code = job->places->code;
	struct module *module = job->module;

	module->python_name = module->python_name ?: pl_python_name(code);
	for (const struct pl_place *place = job->places; place < job->places + job->count; place++)
		PL_TRY(visit_frame(job, place,
				   (struct pl_named_frame){ .function = module->python_name,
							    .file = code->path,
							    .line = (uint32_t)place->offset,
							    .is_python = true }));
	return 0;
}

static void drop_symbols(struct module *module)
{
	pl_symbols_free(&module->symbols);
	module->has_symbols = false;
}

static int name_in_module(struct job *job)
{
	enum pl_code_kind kind = job->places->code->kind;
	int err = kind == PL_CODE_FILE	 ? name_in_file(job) :
		  kind == PL_CODE_PYTHON ? name_in_python(job) :
					   name_in_memory(job);

	job->module->has_symbols = true;
	job->module->last_round = job->namer->round;
	/* A JIT's map grows, so it is read anew each time. */
	if (err || kind == PL_CODE_ANONYMOUS || (job->flags & PL_NAME_LAST))
		drop_symbols(job->module);
	return err;
}

static int open_module(struct pl_namer *namer, const struct pl_code *code)
{
	struct module *module = calloc(1, sizeof(*module));
	struct known_module *known = module ? pl_map_get(&namer->modules, code) : NULL;

	if (!known) {
		free(module);
		return pl_fail_memory();
	}
	known->module = module;
	PL_TRY(pl_elf_open(&module->elf, code));
	/* A reader that runs already does not have this file. */
	if (wanted_dwarf(module, 0))
		pl_dwarf_stop(&namer->reader);
	return 0;
}

/* Modules go in the order in which they were opened. */
static int compare_modules(const void *left, const void *right, void *data)
{
	const struct pl_place *a = left, *b = right;
	const struct pl_namer *namer = data;

	return pl_compare((uintptr_t)pl_map_find(&namer->modules, a->code), (uintptr_t)pl_map_find(&namer->modules, b->code)) ?:
		       pl_compare(a->offset, b->offset);
}

int pl_name_places(struct pl_namer *namer, struct pl_place *places, size_t count,
		   unsigned int flags, pl_named_frame_visitor *visit, void *data)
{
	namer->round++;
	/* All files are opened first, so that the reader of DWARF has to start only once. */
	for (size_t i = 0; i < count; i++)
		if (!pl_map_find(&namer->modules, places[i].code))
			PL_TRY(open_module(namer, places[i].code));
	if (count)
		qsort_r(places, count, sizeof(*places), compare_modules, namer);
	for (size_t i = 0, first = 0, end = 0; i < namer->modules.count; i++, first = end) {
		const struct known_module *known = &namer->modules.items[i];

		while (end < count && places[end].code == known->key)
			end++;
		if (end == first)
			continue;
		pl_progress("naming functions", first, count);
		PL_TRY(name_in_module(&(struct job){ namer, known->module, places + first,
						     end - first, flags, visit, data }));
	}
	pl_vec_for_each(known, &namer->modules)
		if (namer->round - known->module->last_round > MOST_IDLE_ROUNDS)
			drop_symbols(known->module);
	if (flags & PL_NAME_LAST)
		pl_dwarf_stop(&namer->reader);
	return 0;
}

size_t pl_namer_failures(const struct pl_namer *namer, const char **first)
{
	size_t count = 0;

	pl_vec_for_each(known, &namer->modules)
		if (known->module->dwarf_failed && !count++)
			*first = known->key->path;
	return count;
}
