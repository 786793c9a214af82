/*
 * libdw reads .debug_frame only as a part of a file's DWARF, all of which it would inflate in
 * place. That would stall the samples, and change bytes that the namer reads. So it gets a small
 * ELF file of its own, with a copy of that one section.
 */
#include <setjmp.h>
#include <stdio.h>

#include "unwind/module.h"

struct small_elf {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[32];
	char contents[];
};

static size_t make_small_elf(Elf *from, char **bytes)
{
	Elf_Scn *section = pl_debug_section(from, "frame");
	Elf_Data *data = elf_rawdata(section, NULL);
	const Elf64_Ehdr *header = elf64_getehdr(from);
	GElf_Shdr frame;

	if (!header || !data || !data->d_buf || !gelf_getshdr(section, &frame))
		return 0;

	struct small_elf *elf = calloc(1, sizeof(*elf) + data->d_size);

	if (!elf)
		return 0;
	elf->header = *header;
	elf->header.e_phoff = elf->header.e_phnum = 0;
	elf->header.e_shoff = offsetof(struct small_elf, sections);
	elf->header.e_shnum = ARRAY_SIZE(elf->sections);
	elf->header.e_shstrndx = 1;
	snprintf(elf->names + 1, sizeof(elf->names) - 1, "%s",
		 pl_section(from, ".debug_frame") ? ".debug_frame" : ".zdebug_frame");
	elf->sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					 .sh_offset = offsetof(struct small_elf, names),
					 .sh_size = sizeof(elf->names) };
	elf->sections[2] = frame;
	elf->sections[2].sh_name = 1;
	elf->sections[2].sh_offset = offsetof(struct small_elf, contents);
	memcpy(elf->contents, data->d_buf, data->d_size);
	*bytes = (char *)elf;
	return sizeof(*elf) + data->d_size;
}

static jmp_buf out_of_memory;

/* By itself, libdw would end the process. */
__attribute__((noreturn)) static void give_up(void)
{
	longjmp(out_of_memory, 1);
}

static void open_debug_frame(struct pl_debug_frame *frame, Elf *from)
{
	size_t size = make_small_elf(from, &frame->bytes);

	frame->elf = size ? elf_memory(frame->bytes, size) : NULL;
	frame->dwarf = frame->elf ? dwarf_begin_elf(frame->elf, DWARF_C_READ, NULL) : NULL;
	if (!frame->dwarf)
		return;
	dwarf_new_oom_handler(frame->dwarf, give_up);
	if (setjmp(out_of_memory) == 0)
		frame->rules = dwarf_getcfi(frame->dwarf);
	else
		frame->dwarf = NULL; /* It is in no state to be freed. */
}

Dwarf_CFI *pl_module_debug_frame(struct pl_module *module)
{
	if (!module->sought_debug_frame)
		open_debug_frame(&module->debug_frame, pl_elf_with_dwarf(&module->elf));
	module->sought_debug_frame = true;
	return module->debug_frame.rules;
}
