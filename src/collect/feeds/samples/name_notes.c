#include "collect/feeds/samples/name_notes.h"

#include <elfutils/libdwfl.h>

#include "base/memstream.h"
#include "python/names.h"

#define MOST_NAMED_MODULES 3

/* Most systems have stripped libraries, so those are worth a word only with this many samples. */
#define LEAST_PERCENT 5
#define FEWEST_SAMPLES 20

/* All sites that lack something for one cause. */
struct cause {
	struct {
		uint32_t lack, detail; /* the file's fate, or the JIT's runtime */
	} key;
	uint64_t nr_samples;
};

struct causes {
	const char *noun;
	PL_MAP(struct cause) all;
	PL_MAP(struct module_share {
		struct {
			uint64_t cause_id;
			const char *path;
		} key;
		uint64_t nr_samples;
		bool is_told;
	})
	modules;
	uint64_t nr_samples;
};

static void free_causes(struct causes *causes)
{
	pl_map_free(&causes->all);
	pl_map_free(&causes->modules);
}

static int add_site(struct causes *causes, const struct pl_site_row *site)
{
	const struct pl_code *code = site->site.code;

	causes->nr_samples += site->nr_samples;
	/* The views fold an interpreter's functions away, and the vDSO has no file. */
	if (!site->lack || (site->lack == PL_LACKS_SYMBOLS &&
			    (pl_is_interpreter_file(basename(code->path)) || code->path[0] != '/')))
		return 0;

	struct cause *cause = pl_map_get(
		&causes->all,
		{ site->lack, site->lack == PL_LACKS_FILE ? code->fate : code->jit.runtime });
	struct module_share *module =
		cause ? pl_map_get(&causes->modules,
				   { pl_map_id(&causes->all, cause), code->path }) :
			NULL;

	if (!module)
		return -ENOMEM;
	cause->nr_samples += site->nr_samples;
	module->nr_samples += site->nr_samples;
	return 0;
}

/* Those with the most samples come first. */
static void put_modules(FILE *out, struct causes *causes, const struct cause *cause)
{
	for (int i = 0; i <= MOST_NAMED_MODULES; i++) {
		struct module_share *next = NULL;

		pl_vec_for_each(module, &causes->modules)
			if (module->key.cause_id == pl_map_id(&causes->all, cause) &&
			    !module->is_told && (!next || module->nr_samples > next->nr_samples))
				next = module;
		if (!next)
			return;
		next->is_told = true;
		if (i < MOST_NAMED_MODULES)
			fprintf(out, "%s%s", i ? ", " : "", next->key.path);
	}
	fputs(" and others", out);
}

static const char *explain_file(enum pl_file_fate fate)
{
	switch (fate) {
	case PL_FILE_REPLACED:
		return "the file had been replaced by another. Only exported names can be read from the process, while it lives; a debug file in PERFLOOM_DEBUG_DIR gives the others";
	case PL_FILE_FORBIDDEN:
		return "this user may not read the file";
	case PL_FILE_GONE:
		return "the file was gone before it could be opened. Only exported names can be read from the process, while it lives; a debug file in PERFLOOM_DEBUG_DIR gives the others";
	default:
		return "the file was written over during the run";
	}
}

static const char *explain_jit(enum pl_jit_runtime runtime)
{
	switch (runtime) {
	case PL_NODE:
		return "Node writes them only if it is started with '--perf-basic-prof --interpreted-frames-native-stack'";
	case PL_JVM:
		return "the JVM writes them only if it is started with '-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:+PreserveFramePointer', or when 'jcmd PID Compiler.perfmap' asks";
	default:
		return "the process has made this code itself, and has written no /tmp/perf-PID.map or jitdump file";
	}
}

static void put_reason(FILE *out, const struct cause *cause)
{
	static const char *const reasons[] = {
		[PL_LACKS_SYMBOLS] =
			"the symbols are stripped, and no debug file was found. Install the package with that, or name its folder in PERFLOOM_DEBUG_DIR",
		[PL_LACKS_JIT_NAME] = "the JIT's map has no line for this code",
		[PL_LACKS_READER] =
			"reading the debug information failed, as it does for lack of memory or of processes",
		[PL_LACKS_ZSTD] =
			"the debug information is compressed with zstd, which takes elfutils 0.189 with support for it",
		[PL_LACKS_DWP_READER] =
			"the debug information is in a .dwp file, which takes elfutils 0.191",
		[PL_LACKS_DWO] =
			"the debug information is split, and its .dwo files are neither where they were built nor beside the module",
		[PL_LACKS_DWZ] =
			"a part of the debug information is in the file that .gnu_debugaltlink names, which was not found",
	};
	enum pl_lack lack = cause->key.lack;

	fputs(lack == PL_LACKS_FILE	    ? explain_file(cause->key.detail) :
	      lack == PL_LACKS_OLD_CONTENTS ? explain_file(PL_FILE_OVERWRITTEN) :
	      lack == PL_LACKS_JIT_MAP	    ? explain_jit(cause->key.detail) :
					      reasons[lack],
	      out);
	if (lack == PL_LACKS_ZSTD || lack == PL_LACKS_DWP_READER)
		fprintf(out, "; this is elfutils %s", dwfl_version(NULL));
}

static int put_note(struct causes *causes, const struct cause *cause, struct pl_profile *profile)
{
	/* A merge keeps one note of each topic. */
	static const char *const topics[] = {
		[PL_LACKS_FILE] = "unopened-file",
		[PL_LACKS_OLD_CONTENTS] = "overwritten-file",
		[PL_LACKS_SYMBOLS] = "stripped",
		[PL_LACKS_JIT_MAP] = "jit-map",
		[PL_LACKS_JIT_NAME] = "jit-names",
		[PL_LACKS_READER] = "debug-information",
		[PL_LACKS_ZSTD] = "zstd",
		[PL_LACKS_DWP_READER] = "dwp",
		[PL_LACKS_DWO] = "dwo",
		[PL_LACKS_DWZ] = "dwz",
	};
	enum pl_lack lack = cause->key.lack;
	bool is_of_names = lack < PL_LACKS_READER;
	bool is_usual = is_of_names && lack >= PL_LACKS_SYMBOLS;
	double percent = 100.0 * (double)cause->nr_samples / (double)pl_max(causes->nr_samples, 1);
	pl_autofree char *text = NULL;
	size_t size;

	if (is_usual && (percent < LEAST_PERCENT || cause->nr_samples < FEWEST_SAMPLES))
		return 0;

	FILE *out = open_memstream(&text, &size);

	if (!out)
		return pl_fail_memory();
	if (is_usual)
		fprintf(out, "%.0f%% of the %s lack names, in ", percent, causes->noun);
	else
		fputs(is_of_names	   ? "Names are missing in " :
		      lack > PL_LACKS_ZSTD ? "Inlined functions are missing in " :
					     "Lines and inlined functions are missing in ",
		      out);
	put_modules(out, causes, cause);
	fputs(": ", out);
	put_reason(out, cause);
	fputc('.', out);
	PL_TRY(pl_close_memstream(out, &text));
	pl_profile_put(profile, PL_ROW(note, &(pl_note_row){ topics[lack], !is_usual,
							     PERFLOOM_UNKNOWN, text }));
	return 0;
}

int pl_note_missing_names(const struct pl_stack_rows *rows, const char *noun,
			  struct pl_profile *profile)
{
	pl_cleanup(free_causes) struct causes causes = { .noun = noun };

	pl_vec_for_each(site, &rows->sites)
		PL_TRY(add_site(&causes, site));
	pl_vec_for_each(cause, &causes.all)
		PL_TRY(put_note(&causes, cause, profile));
	return 0;
}
