/*
 * The rules that are derived from instructions, beside those that the compiler has written for the
 * same code. PERFLOOM_TEST_LIBRARY names another file than libc to compare in.
 */
#include "instructions/way_out.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

#include "instructions/body.h"
#include "support/harness.h"
#include "unwind/rules.h"

#define FUNCTIONS 1500
#define INSTRUCTIONS_PER_CHECK 23

struct library {
	struct pl_text text;
	struct pl_modules modules;
	struct pl_module *module;
	struct pl_rule_pool pool;
	uint64_t bias; /* An address in the tables less this is an offset in the file. */
	size_t nr_functions, nr_undecoded;
	size_t nr_asked, nr_found, nr_compared, nr_wrong;
};

static const uint8_t *view(const struct pl_text *text, uint64_t offset, size_t *size)
{
	return pl_code_bytes(&container_of(text, struct library, text)->module->code, offset,
			     *size);
}

static void open_library(struct library *library)
{
	struct pl_code code = { PL_CODE_FILE, getenv("PERFLOOM_TEST_LIBRARY") };
	Dl_info libc;

	assert_true(dladdr(dlsym(RTLD_NEXT, "getsid"), &libc));
	code.path = code.path ?: libc.dli_fname;
	assert_true(pl_file_bytes_open(&code.file, code.path, 0));
	library->module = pl_modules_add(&library->modules, code);
	assert_ok(pl_module_load(&library->modules, library->module));
	pl_elf_function_at(&library->module->elf, 0);
	pl_vec_for_each(segment, &library->module->elf.segments)
		if (segment->is_code)
			library->bias = segment->address - segment->offset;
}

/* A function that is leaving has some registers both in themselves and still in their slots. */
static bool agree(const struct library *library, const struct pl_rule *rule,
		  const struct pl_way_out *way)
{
	struct pl_term cfa = way->registers[PL_SP_REGISTER];

	for (uint32_t i = 0; i < rule->nr_saves; i++) {
		struct pl_save save = library->pool.saves.items[rule->first_save + i];
		struct pl_term term =
			way->registers[save.number == rule->return_register ? PL_PC_REGISTER :
									      save.number];

		if (term.nr_loads == 1 && term.origin == cfa.origin &&
		    term.offsets[0] != rule->cfa.operand + save.operand)
			return false;
	}
	return cfa.offsets[0] == rule->cfa.operand;
}

static void compare_at(struct library *library, uint64_t offset, bool after_call)
{
	struct pl_way_out way;
	struct pl_rule rule;

	assert_ok(pl_rule_compile(&library->pool, library->module, offset - after_call, &rule));
	if (rule.kind != PL_RULE_PLAIN)
		return;
	library->nr_asked++;
	if (pl_find_way_out(&library->text, offset, after_call, &way) != 1)
		return;
	library->nr_found++;
	if (way.registers[PL_SP_REGISTER].nr_loads ||
	    way.registers[PL_SP_REGISTER].origin != rule.cfa.number)
		return;
	library->nr_compared++;
	if (!agree(library, &rule, &way) && library->nr_wrong++ < 20)
		fprintf(stderr, "# at %#" PRIx64 ": %d, and not %d\n", offset + library->bias,
			way.registers[PL_SP_REGISTER].offsets[0], rule.cfa.operand);
}

/* Only what the start of a function leads to is sure to be instructions that run. */
static void compare_function(struct library *library, uint64_t start, uint64_t end)
{
	static size_t count;
	struct pl_instruction last = { 0 };
	struct pl_body body = { 0 };
	uint64_t at = start;

	assert_ok(pl_find_body(&library->text, start, &body));
	for (; at < end; at += last.size) {
		if (pl_body_holds(&body, at) && ++count % INSTRUCTIONS_PER_CHECK == 0)
			compare_at(library, at, last.control == PL_CALLS);
		last = pl_decode_at(&library->text, at);
		if (!last.size)
			break;
	}
	library->nr_functions++;
	library->nr_undecoded += at != end;
	pl_vec_free(&body.blocks);
}

static void derived_rules_are_the_compilers(void **state)
{
	struct library library = { { view } };

	open_library(&library);

	const pl_ranges *functions = &library.module->elf.functions;

	for (size_t i = 0; i < functions->count; i += functions->count / FUNCTIONS + 1)
		compare_function(&library, functions->items[i].start - library.bias,
				 functions->items[i].end - library.bias);
	fprintf(stderr,
		"# %zu functions, %zu not decoded to their end; %zu places, %zu derived, %zu comparable, %zu wrong\n",
		library.nr_functions, library.nr_undecoded, library.nr_asked, library.nr_found,
		library.nr_compared, library.nr_wrong);
	assert_true(library.nr_compared > 1000);
	/*
	 * Some have a trap, which counts as no instruction; some never return, or only by a switch.
	 */
	assert_true(library.nr_undecoded < library.nr_functions / 20);
	assert_true(library.nr_found > library.nr_asked / 10 * 9);
	/* Some paths pass a call that does not return, and glibc has assembly with wrong rules. */
	assert_true(library.nr_wrong < library.nr_compared / 100);
	pl_rule_pool_free(&library.pool);
	pl_modules_free(&library.modules);
}

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(derived_rules_are_the_compilers) };

	return run_once(tests, ARRAY_SIZE(tests));
}
