#include "agents/hip/code_object.h"

#include <elf.h>
#include <string.h>

#include "agents/hip/msgpack.h"

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define TRIPLE "amdgcn-amd-amdhsa--"
#define NOTE_OWNER "AMDGPU"
#define METADATA_NOTE 32

struct visitor {
	pl_hip_kernel_visitor *visit;
	void *context;
};

/* What lies outside the image is empty. */
static struct pl_hip_image part_of(struct pl_hip_image image, uint64_t offset, uint64_t size)
{
	if (offset > image.size || size > image.size - offset)
		return (struct pl_hip_image){ "", 0 };
	return (struct pl_hip_image){ (const char *)image.bytes + offset, size };
}

/* It copies, since an image need not be aligned. */
static bool read_part(struct pl_hip_image image, uint64_t offset, void *to, size_t size)
{
	struct pl_hip_image part = part_of(image, offset, size);

	memcpy(to, part.bytes, part.size);
	return part.size;
}

static bool starts_with(struct pl_hip_image image, const char *magic)
{
	return image.size >= strlen(magic) && strncmp(image.bytes, magic, strlen(magic)) == 0;
}

static uint32_t *field_for(struct pl_hip_needs *needs, struct pl_msgpack_item key)
{
	const struct {
		const char *key;
		uint32_t *field;
	} fields[] = {
		{ ".vgpr_count", &needs->resources.registers },
		{ ".agpr_count", &needs->resources.accumulators },
		{ ".sgpr_count", &needs->resources.scalar_registers },
		{ ".private_segment_fixed_size", &needs->resources.scratch_bytes },
		{ ".group_segment_fixed_size", &needs->local_bytes },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (pl_msgpack_is_text(key, fields[i].key))
			return fields[i].field;
	return NULL;
}

/* Reads the head of an array or a map, and gives its length. An item of another type has none. */
static uint64_t enter(struct pl_msgpack *data, unsigned int type)
{
	struct pl_msgpack_item item = pl_msgpack_read(data);

	if (item.type == type)
		return pl_min(item.value, data->end - data->at);
	pl_msgpack_skip_contents(data, item);
	return 0;
}

static void read_kernel(struct pl_msgpack *data, struct visitor visitor)
{
	struct pl_hip_needs needs = PL_HIP_UNKNOWN_NEEDS;
	struct pl_msgpack_item name = { 0 };

	for (uint64_t pairs = enter(data, PL_MSGPACK_MAP); pairs && data->at < data->end; pairs--) {
		struct pl_msgpack_item key = pl_msgpack_read(data);
		struct pl_msgpack_item value = pl_msgpack_read(data);
		uint32_t *field = value.type == PL_MSGPACK_NUMBER ? field_for(&needs, key) : NULL;

		if (field)
			*field = (uint32_t)pl_min(value.value, PL_UNKNOWN_SIZE);
		else if (pl_msgpack_is_text(key, ".name"))
			name = value;
		pl_msgpack_skip_contents(data, value);
	}
	if (name.type == PL_MSGPACK_TEXT)
		visitor.visit(name.text, name.value, &needs, visitor.context);
}

static void read_metadata(struct pl_hip_image note, struct visitor visitor)
{
	struct pl_msgpack data = { note.bytes, (const uint8_t *)note.bytes + note.size };

	for (uint64_t pairs = enter(&data, PL_MSGPACK_MAP); pairs; pairs--) {
		if (!pl_msgpack_is_text(pl_msgpack_read(&data), "amdhsa.kernels")) {
			pl_msgpack_skip_contents(&data, pl_msgpack_read(&data));
			continue;
		}
		for (uint64_t kernels = enter(&data, PL_MSGPACK_ARRAY); kernels; kernels--)
			read_kernel(&data, visitor);
		return;
	}
}

static void read_notes(struct pl_hip_image notes, struct visitor visitor)
{
	Elf64_Nhdr note;

	for (uint64_t at = 0; read_part(notes, at, &note, sizeof(note));) {
		struct pl_hip_image owner = part_of(notes, at + sizeof(note), note.n_namesz);

		at += sizeof(note) + pl_round_up(note.n_namesz, 4);
		if (note.n_type == METADATA_NOTE && starts_with(owner, NOTE_OWNER))
			read_metadata(part_of(notes, at, note.n_descsz), visitor);
		at += pl_round_up(note.n_descsz, 4);
	}
}

static void read_code_object(struct pl_hip_image image, struct visitor visitor)
{
	Elf64_Ehdr file;
	Elf64_Phdr segment;

	if (!starts_with(image, ELFMAG) || !read_part(image, 0, &file, sizeof(file)) ||
	    file.e_machine != EM_AMDGPU)
		return;
	for (size_t i = 0; i < file.e_phnum; i++)
		if (read_part(image, file.e_phoff + i * sizeof(segment), &segment,
			      sizeof(segment)) &&
		    segment.p_type == PT_NOTE)
			read_notes(part_of(image, segment.p_offset, segment.p_filesz), visitor);
}

/*
 * An entry's id ends in a processor, and in those features that the code depends on, as in
 * "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-". The device's target lists all of its features.
 */
static bool runs_on(char *id, const char *target)
{
	char *rest = strstr(id, TRIPLE);

	if (!rest)
		return false;
	rest += strlen(TRIPLE);

	const char *processor = strsep(&rest, ":");

	if (strlen(processor) != strcspn(target, ":") || !pl_starts_with(target, processor))
		return false;
	for (const char *feature; (feature = strsep(&rest, ":"));)
		if (!strstr(target, feature))
			return false;
	return true;
}

static struct pl_hip_image find_in_bundle(struct pl_hip_image bundle, const char *target)
{
	struct {
		uint64_t offset, size, id_length;
	} entry;
	uint64_t count = 0, at = strlen(BUNDLE_MAGIC) + sizeof(count);

	read_part(bundle, strlen(BUNDLE_MAGIC), &count, sizeof(count));
	for (; count && read_part(bundle, at, &entry, sizeof(entry)); count--) {
		char id[256] = "";

		if (entry.id_length >= sizeof(id))
			break;
		if (read_part(bundle, at + sizeof(entry), id, entry.id_length) &&
		    runs_on(id, target))
			return part_of(bundle, entry.offset, entry.size);
		at += sizeof(entry) + entry.id_length;
	}
	return part_of(bundle, 0, 0);
}

void pl_hip_each_kernel(struct pl_hip_image image, const char *target, pl_hip_kernel_visitor *visit,
			void *context)
{
	read_code_object(starts_with(image, BUNDLE_MAGIC) ? find_in_bundle(image, target) : image,
			 (struct visitor){ visit, context });
}
