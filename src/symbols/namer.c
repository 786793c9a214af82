#include "symbols/namer.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/progress.h"
#include "symbols/demangle.h"
#include "symbols/dwarf_reader.h"
#include "symbols/go_table.h"
#include "symbols/plt.h"
#include "symbols/python_name.h"
#include "symbols/table.h"

#define QUICK_TO_INFLATE (128 << 10)
#define MOST_IDLE_ROUNDS 8 /* after which the symbols of a module are dropped */

struct module {
	struct pl_elf elf;
	struct pl_symbol_table symbols;
	struct pl_go_table go_table;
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
	if (frame.line_file &&
	    (!frame.line || !*frame.line_file || strcmp(frame.line_file, frame.file) == 0))
		frame.line_file = NULL;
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
			 const struct pl_source_frame *frames, size_t count, enum pl_lack lack)
{
	for (size_t i = 0; i < count; i++) {
		const struct pl_symbol *symbol =
			i && !frames[i].whole_copy ?
				NULL :
				symbol_at(job->module, i ? frames[i].whole_copy : address);
		const char *name = *frames[i].name ? frames[i].name : PL_UNKNOWN_FUNCTION;

		/* Only DWARF tells that Intel's solver_mp_sweep_ is a procedure of a module. */
		if (symbol && strstr(name, "::") && symbol->name[0] != '_' &&
		    strstr(symbol->name, "_mp_"))
			symbol = NULL;
		PL_TRY(visit_frame(
			job, place,
			(struct pl_named_frame){
				.function =
					symbol ? function_name(job, symbol->name, symbol->length) :
						 function_name(job, name, strlen(name)),
				.file = frames[i].file,
				.line = frames[i].line,
				.line_file = frames[i].line_file,
				.inlined = i > 0,
				.lack = lack }));
	}
	return 0;
}

/* Code with no symbol is named by the start of its function, so that it stays one. */
static char *make_up_name(struct job *job, const struct pl_place *place, uint64_t address)
{
	const struct pl_range *function =
		address ? pl_elf_function_at(&job->module->elf, address) : NULL;
	char *name;

	return asprintf(&name, "%s+0x%" PRIx64, basename(place->code->path),
			place->offset - (function ? address - function->start : 0)) < 0 ?
		       NULL :
		       name;
}

static char *name_plt_entry(struct job *job, const char *target)
{
	char *name;

	target = function_name(job, target, strlen(target));
	return target && asprintf(&name, "%s@plt", target) >= 0 ? name : NULL;
}

/* `address` is 0 if the file does not tell it. The frame has what is known besides its name. */
static int name_by_symbols(struct job *job, const struct pl_place *place, uint64_t address,
			   struct pl_named_frame frame)
{
	struct module *module = job->module;
	const struct pl_symbol *symbol = address ? symbol_at(module, address) : NULL;
	struct pl_go_place in_go = pl_find_go_place(&module->go_table, address);
	const char *target = address && !symbol ? pl_plt_target(&module->elf, address) : NULL;
	pl_autofree char *made = NULL;

	if (in_go.name) {
		frame = (struct pl_named_frame){ .function = in_go.name,
						 .file = in_go.file,
						 .line = in_go.line,
						 .line_file = in_go.line_file };
	} else if (symbol) {
		frame.function = function_name(job, symbol->name, symbol->length);
	} else if (target) {
		made = name_plt_entry(job, target);
		frame.function = made;
	} else {
		made = make_up_name(job, place, address);
		frame.function = made;
		frame.lack = place->code->fate ? PL_LACKS_FILE : frame.lack ?: PL_LACKS_SYMBOLS;
	}
	return visit_frame(job, place, frame);
}

static bool wants_dwarf(struct module *module, unsigned int flags)
{
	Elf *elf = pl_elf_with_dwarf(&module->elf);
	GElf_Shdr header;

	if (module->dwarf_failed || !gelf_getshdr(pl_debug_section(elf, "info"), &header))
		return false;
	return !(flags & PL_NAME_QUICKLY) || !(header.sh_flags & SHF_COMPRESSED) ||
	       header.sh_size <= QUICK_TO_INFLATE;
}

static int name_by_answer(struct job *job, const uint64_t *addresses)
{
	const struct pl_dwarf_answer *answer = &job->namer->answer;

	for (size_t i = 0, first = 0; i < job->count; first = answer->ends.items[i++].index) {
		struct pl_dwarf_end end = answer->ends.items[i];
		size_t count = end.index - first;
		const struct pl_source_frame *frames = count ? &answer->frames.items[first] : NULL;

		/* Assembly has lines, but no functions. */
		if (count > 1 || (count && *frames->name))
			PL_TRY(name_by_dwarf(job, &job->places[i], addresses[i], frames, count,
					     end.lack));
		else
			PL_TRY(name_by_symbols(
				job, &job->places[i], addresses[i],
				(struct pl_named_frame){ .line = count ? frames->line : 0,
							 .line_file =
								 count ? frames->line_file : NULL,
							 .lack = end.lack }));
	}
	return 0;
}

static int name_in_file(struct job *job)
{
	struct module *module = job->module;
	const struct pl_code *code = job->places->code;
	pl_autofree uint64_t *addresses = calloc(job->count, sizeof(*addresses));
	/* A file that has been written over no longer holds the code that ran. */
	bool is_intact =
		code->file.copied || !pl_file_bytes_are_overwritten(&code->file, code->path);

	if (!addresses)
		return pl_fail_memory();
	if (is_intact && !module->has_symbols) {
		PL_TRY(pl_read_elf_symbols(&module->symbols, &module->elf));
		module->go_table = pl_find_go_table(&module->elf);
	}
	for (size_t i = 0; is_intact && i < job->count; i++)
		pl_elf_address(&module->elf, job->places[i].offset, &addresses[i]);
	if (is_intact && wants_dwarf(module, job->flags)) {
		if (pl_dwarf_ask(&job->namer->reader, &module->elf, addresses, job->count,
				 &job->namer->answer))
			return name_by_answer(job, addresses);
		module->dwarf_failed = true;
	}

	struct pl_named_frame frame = { .lack = !is_intact	     ? PL_LACKS_OLD_CONTENTS :
						module->dwarf_failed ? PL_LACKS_READER :
								       PL_LACKS_NOTHING };

	for (size_t i = 0; i < job->count; i++)
		PL_TRY(name_by_symbols(job, &job->places[i], addresses[i], frame));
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
			is_jit ? pl_find_jit_symbol(symbols, place->offset, place->seen) :
				 pl_find_symbol(symbols, place->offset, 0);
		struct pl_named_frame frame = { .function = is_jit ? PL_JIT_MODULE :
								     PL_UNKNOWN_FUNCTION };

		if (symbol)
			frame.function = function_name(job, symbol->name, symbol->length);
		else if (is_jit)
			frame.lack = symbols->symbols.count ? PL_LACKS_JIT_NAME : PL_LACKS_JIT_MAP;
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
	if (wants_dwarf(module, 0))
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
