#include "symbols/interpreter.h"

enum wanted {
	GET_VERSION, /* Every CPython has it. */
	VERSION,
	RUNTIME,
	CODE_TYPE,
	EVAL,
	OF_3_9,
	OF_3_10,
	OF_FREE_THREADING,
	NR_WANTED
};

static const char *const names[NR_WANTED] = {
	[GET_VERSION] = "Py_GetVersion",
	[VERSION] = "Py_Version",
	[RUNTIME] = "_PyRuntime",
	[CODE_TYPE] = "PyCode_Type",
	[EVAL] = "_PyEval_EvalFrameDefault",
	[OF_3_9] = "PyCMethod_New",
	[OF_3_10] = "PyAIter_Check",
	[OF_FREE_THREADING] = "_Py_DecRefShared",
};

static void search_section(Elf *elf, Elf_Scn *section, size_t strings, GElf_Sym found[NR_WANTED])
{
	Elf_Data *entries = elf_getdata(section, NULL);
	GElf_Sym entry;

	for (int i = 0; gelf_getsym(entries, i, &entry); i++) {
		const char *name = entry.st_shndx != SHN_UNDEF ?
					   elf_strptr(elf, strings, entry.st_name) :
					   NULL;

		if (!name || !pl_starts_with(name + (*name == '_'), "Py"))
			continue;
		for (size_t j = 0; j < NR_WANTED; j++)
			if (strcmp(name, names[j]) == 0)
				found[j] = entry;
	}
}

/* 0 if the file has no bytes for the address. */
static uint64_t offset_of(const struct pl_elf *elf, uint64_t address)
{
	pl_vec_for_each(segment, &elf->segments)
		if (address - segment->address < segment->size)
			return address - segment->address + segment->offset;
	return 0;
}

static uint32_t read_version(const struct pl_elf *elf, const GElf_Sym *symbol)
{
	uint32_t version = 0;
	const uint8_t *bytes =
		pl_code_bytes(elf->code, offset_of(elf, symbol->st_value), sizeof(version));

	if (symbol->st_value && bytes)
		memcpy(&version, bytes, sizeof(version));
	return version;
}

/* A program with the interpreter linked in need not export it. A library's full table is skipped.
 */
struct pl_interpreter pl_find_interpreter(const struct pl_elf *elf)
{
	bool is_library = strstr(basename(elf->code->path), ".so");
	GElf_Sym found[NR_WANTED] = { 0 };
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->elf, section));)
		if (gelf_getshdr(section, &header) &&
		    (header.sh_type == SHT_DYNSYM || (header.sh_type == SHT_SYMTAB && !is_library)))
			search_section(elf->elf, section, header.sh_link, found);

	struct pl_interpreter interpreter = {
		.exists = found[GET_VERSION].st_value,
		.runtime = found[RUNTIME].st_value,
		.code_type = found[CODE_TYPE].st_value,
		.eval = found[EVAL].st_value,
		.eval_offset = offset_of(elf, found[EVAL].st_value),
		.eval_size = found[EVAL].st_size,
	};

	if (interpreter.exists && interpreter.runtime && interpreter.code_type &&
	    interpreter.eval && gelf_getclass(elf->elf) == ELFCLASS64)
		interpreter.layout = pl_python_layout_of((struct pl_python_build){
			read_version(elf, &found[VERSION]), found[OF_3_10].st_value,
			found[OF_3_9].st_value, found[OF_FREE_THREADING].st_value });
	return interpreter;
}
