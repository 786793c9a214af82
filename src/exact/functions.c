/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "exact/functions.h"

#include <elf.h>
#include <pub_tool_aspacemgr.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_vki.h>

/* The section .eh_frame_hdr. Its addresses count from its own start, and they rise. */
struct rule_index {
	UChar version, frames_encoding, count_encoding, table_encoding;
	Int frames;
	UInt count;
	struct {
		Int start, rules;
	} table[];
};

/* The head of a function's rules, with the addresses of 4 bytes that compilers write. */
struct rules {
	UInt length, common;
	Int start;
	UInt size;
};

/* DW_EH_PE_udata4, and DW_EH_PE_datarel with DW_EH_PE_sdata4, which all linkers write. */
#define COUNT_ENCODING 0x03
#define TABLE_ENCODING 0x3b

static const void *readable(Addr start, SizeT size)
{
	return VG_(am_is_valid_for_client)(start, size, VKI_PROT_READ) ? (const void *)start : NULL;
}

/* The header is in the lowest of the file's mappings that lie side by side. */
static const Elf64_Ehdr *header_of(const NSegment *segment)
{
	for (const NSegment *lower; (lower = VG_(am_find_nsegment)(segment->start - 1)) &&
				    lower->ino == segment->ino && lower->dev == segment->dev &&
				    lower->offset <= segment->offset;)
		segment = lower;

	const Elf64_Ehdr *header = readable(segment->start - segment->offset, sizeof(*header));

	return header && VG_(memcmp)(header->e_ident, ELFMAG, SELFMAG) == 0 ? header : NULL;
}

static const struct rule_index *index_of(const Elf64_Ehdr *header)
{
	const Elf64_Phdr *parts =
		readable((Addr)header + header->e_phoff, header->e_phnum * sizeof(*parts));
	Addr lowest = ~(Addr)0, place = 0;

	for (int i = 0; parts && i < header->e_phnum; i++) {
		if (parts[i].p_type == PT_LOAD && parts[i].p_vaddr - parts[i].p_offset < lowest)
			lowest = parts[i].p_vaddr - parts[i].p_offset;
		if (parts[i].p_type == PT_GNU_EH_FRAME)
			place = parts[i].p_vaddr;
	}

	const struct rule_index *index =
		place ? readable((Addr)header + place - lowest, sizeof(*index)) : NULL;

	return index && index->count_encoding == COUNT_ENCODING &&
			       index->table_encoding == TABLE_ENCODING &&
			       readable((Addr)index->table, index->count * sizeof(*index->table)) ?
		       index :
		       NULL;
}

struct function function_at(Addr address)
{
	const NSegment *segment = VG_(am_find_nsegment)(address);
	const Elf64_Ehdr *header = segment && segment->kind == SkFileC ? header_of(segment) : NULL;
	const struct rule_index *index = header ? index_of(header) : NULL;
	UInt low = 0, high = index ? index->count : 0;

	while (low < high) {
		UInt middle = low + (high - low) / 2;

		if ((Addr)index + index->table[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}

	const struct rules *rules =
		low ? readable((Addr)index + index->table[low - 1].rules, sizeof(*rules)) : NULL;
	Addr start = rules ? (Addr)index + index->table[low - 1].start : 0;

	return rules && address - start < rules->size ? (struct function){ start, rules->size } :
							(struct function){ 0 };
}
