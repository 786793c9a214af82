#include "python/stack.h"

#include "base/map.h"
#include "python/lines.h"
#include "python/strings.h"

#define INSTRUCTION_SIZE 2
#define USUAL_BYTECODE (64 << 10)
#define LARGEST_LINE_TABLE (1 << 20)
#define FRAMES_IN_FLUX 2				      /* the innermost ones, at most */
#define LEAST_TEXT_ROOM (2 * PL_MOST_PYTHON_STRING_BYTES + 8) /* for a name, a file and padding */

/*
 * Between the two passes, `line` of a frame holds the index of its instruction before 3.11, and
 * from then on the index of its copy of the bytecode. `first_line` holds its owner.
 */
struct reading {
	struct pl_python_process *process;
	const struct pl_python_layout *layout;
	struct pl_python_stack *stack;
	size_t room, used;
	uint64_t last_file; /* the address of the string */
};

static uint64_t word_at(const char *bytes, size_t offset)
{
	uint64_t word;

	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

static uint32_t number_at(const char *bytes, size_t offset)
{
	uint32_t number;

	memcpy(&number, bytes + offset, sizeof(number));
	return number;
}

static const char *view(const struct reading *r, uint64_t address, size_t size)
{
	return address && address % 8 == 0 ? r->process->view(r->process, address, size) : NULL;
}

bool pl_read_python_word(struct pl_python_process *process, uint64_t address, uint64_t *word)
{
	const char *bytes = view(&(struct reading){ process }, address, sizeof(*word));

	if (bytes)
		*word = word_at(bytes, 0);
	return bytes;
}

static bool has_room_for_frame(const struct reading *r)
{
	size_t count = r->stack->nr_frames;

	return count < PL_MOST_PYTHON_FRAMES &&
	       offsetof(struct pl_python_stack, frames[count + 1]) <= r->room / 8 * 7;
}

static struct pl_python_frame take_frame(const struct pl_python_layout *layout, uint64_t address,
					 const char *bytes)
{
	struct pl_python_frame frame = { word_at(bytes, layout->frame.code) &
					 ~PL_PYTHON_POINTER_TAGS };

	if (layout->chain == PL_FRAME_OBJECTS) {
		frame.pointer = address;
		frame.c_frame = PL_SOME_C_FRAME;
		frame.line = number_at(bytes, layout->frame.instruction);
		return frame;
	}
	frame.pointer = word_at(bytes, layout->frame.instruction);
	frame.line = layout->frame.copy_index ? number_at(bytes, layout->frame.copy_index) : 0;
	frame.first_line = (uint8_t)bytes[layout->frame.owner];
	return frame;
}

static bool is_executing(const struct pl_python_layout *layout, const char *bytes)
{
	return !layout->frame.state ||
	       (uint8_t)bytes[layout->frame.state] == layout->frame.executing;
}

/*
 * A thread runs on while its state and then its frames are read from outside, which takes half a
 * microsecond. If it comes to a call or a return in that time, it is found there: our read has
 * taken the cache lines that it needs to go on. Such lines would look hot. So the innermost frame
 * is taken from before the read of the state, if it was executing then.
 */
static const char *undisturbed_frame(const struct reading *r, uint64_t address, const char *bytes,
				     size_t size)
{
	const struct pl_python_layout *layout = r->layout;
	const char *earlier = r->process->view_earlier(r->process, address, size) ?: bytes;

	r->stack->is_line_stale =
		!is_executing(layout, earlier) ||
		word_at(earlier, layout->frame.code) != word_at(bytes, layout->frame.code);
	return r->stack->is_line_stale ? bytes : earlier;
}

/* Goes on to the next C frame, which has to be running the caller. */
static bool leave_c_frame(const struct reading *r, uint64_t *c_frame, uint64_t caller)
{
	uint64_t frame;

	return pl_read_python_word(r->process, *c_frame + r->layout->c_frame.previous, c_frame) &&
	       pl_read_python_word(r->process, *c_frame + r->layout->c_frame.frame, &frame) &&
	       frame == caller;
}

/*
 * The first pass reads only the frames, since those change within microseconds in a thread that
 * runs. `c_frame` is the innermost of CPython's records of that name, in the versions with those.
 */
static bool follow_chain(struct reading *r, uint64_t address, uint64_t c_frame)
{
	const struct pl_python_layout *layout = r->layout;
	size_t size = pl_max(layout->frame.instruction + 8,
			     pl_max(layout->frame.owner, layout->frame.state) + 1);
	struct pl_python_stack *stack = r->stack;
	struct pl_python_frame *last = NULL;

	stack->nr_frames = 0;
	for (size_t steps = 0; address; steps++) {
		/* From 3.11 the chain leads through the C stack, which greenlets swap under it. */
		r->process->may_dangle =
			layout->chain != PL_FRAME_OBJECTS || stack->nr_frames <= FRAMES_IN_FLUX;

		const char *bytes = view(r, address, size);

		if (!bytes || steps > (size_t)2 * PL_MOST_PYTHON_FRAMES)
			return false;

		uint64_t previous = word_at(bytes, layout->frame.previous);
		bool is_flagged = layout->chain == PL_ENTRY_FLAGS && bytes[layout->frame.is_entry];

		if (layout->chain == PL_ENTRY_FRAMES &&
		    (uint8_t)bytes[layout->frame.owner] >= PL_ENTRY_FRAME_OWNER) {
			if (last && !last->c_frame)
				last->c_frame = address;
		} else if (has_room_for_frame(r)) {
			if (!last && r->process->view_earlier)
				bytes = undisturbed_frame(r, address, bytes, size);
			last = &stack->frames[stack->nr_frames++];
			*last = take_frame(layout, address, bytes);
		} else {
			stack->is_cut = true;
			return true;
		}
		if (is_flagged) {
			last->c_frame = c_frame;
			if (!leave_c_frame(r, &c_frame, previous))
				return false;
		}
		address = previous;
	}
	/* A generator that is yielding is cut loose before the thread's state has left it. */
	return !last || last->c_frame;
}

static bool add_text(struct reading *r, uint64_t string, struct pl_python_text *text)
{
	ssize_t size = pl_read_python_string(r->process, string, (char *)r->stack + r->used);

	if (size < 0)
		return false;
	*text = (struct pl_python_text){ (uint16_t)r->used, (uint16_t)size };
	r->used += (size_t)size;
	return true;
}

/* The part of a code object that a frame needs. */
struct code {
	uint64_t name, file, line_table, copies;
	uint64_t nr_instructions, first_traceable;
	uint32_t first_line;
};

static bool read_code(const struct reading *r, uint64_t address, struct code *code)
{
	const struct pl_python_layout *layout = r->layout;
	const char *bytes = view(r, address, layout->code.bytecode ?: layout->code.line_table + 8);

	if (!bytes || word_at(bytes, layout->object.type) != r->process->code_type)
		return false;
	/* The count of references comes first. Once the object is freed, that is 0 or a pointer. */
	if (!layout->is_free_threaded && word_at(bytes, 0) - 1 < UINT32_MAX)
		r->process->may_dangle = false;
	*code = (struct code){
		.name = word_at(bytes, layout->code.name),
		.file = word_at(bytes, layout->code.file),
		.line_table = word_at(bytes, layout->code.line_table),
		.copies = word_at(bytes, layout->code.copies),
		.nr_instructions = word_at(bytes, layout->object.size),
		.first_traceable = number_at(bytes, layout->code.first_traceable),
		.first_line = number_at(bytes, layout->code.first_line),
	};
	return true;
}

enum verdict {
	IS_GOOD,
	HAS_NOT_BEGUN, /* CPython leaves such a frame out of its own tracebacks too. */
	LACKS_ROOM,
	IS_UNCONFIRMED,
	IS_BAD,
};

static enum verdict find_instruction(const struct reading *r, const struct pl_python_frame *frame,
				     const struct code *code, uint64_t *index)
{
	const struct pl_python_layout *layout = r->layout;
	uint64_t start = frame->code + layout->code.bytecode;

	if (layout->chain == PL_FRAME_OBJECTS) {
		*index = (int32_t)frame->line < 0 ? 0 : frame->line;
		*index /= layout->lines == PL_LNOTAB ? INSTRUCTION_SIZE : 1;
		return IS_GOOD;
	}
	/* The array of copies starts with its length. */
	if (frame->line &&
	    !pl_read_python_word(r->process, code->copies + 8 + 8ULL * frame->line, &start))
		return IS_BAD;

	/* Up to 3.12 a new frame points to just before its first instruction. */
	uint64_t next = (frame->pointer - start + INSTRUCTION_SIZE) / INSTRUCTION_SIZE;

	if (next > code->nr_instructions)
		return IS_BAD;
	*index = pl_minus(next, 1);
	return next > code->first_traceable || frame->first_line == PL_GENERATOR_OWNER ?
		       IS_GOOD :
		       HAS_NOT_BEGUN;
}

/* NULL if it cannot be read. */
static const uint8_t *view_line_table(const struct reading *r, const struct code *code,
				      size_t *size)
{
	const struct pl_python_layout *layout = r->layout;
	const char *bytes = view(r, code->line_table, layout->object.bytes);

	*size = bytes ? word_at(bytes, layout->object.size) : 0;
	if (!bytes || *size > LARGEST_LINE_TABLE ||
	    !(bytes = view(r, code->line_table, layout->object.bytes + *size)))
		return NULL;
	return (const uint8_t *)bytes + layout->object.bytes;
}

/* 0 if it is unknown. */
static uint32_t find_line(const struct reading *r, const struct code *code, uint64_t index)
{
	size_t size;
	const uint8_t *table = view_line_table(r, code, &size);

	if (!table)
		return 0;

	int64_t line = (int64_t)(int32_t)code->first_line +
		       pl_python_line_at(r->layout->lines, table, size, index);

	/* The first instruction of a module is at line 0. */
	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}

/* It is not inlined, so that its buffer takes no room on a signal handler's stack. */
static PL_NOINLINE uint64_t hash_string(const struct reading *r, uint64_t string)
{
	char text[PL_MOST_PYTHON_STRING_BYTES];
	ssize_t size = pl_read_python_string(r->process, string, text);

	return size < 0 ? 0 : pl_hash(text, (size_t)size);
}

/* A hash of all that a frame's name, file and line are taken from. */
static uint64_t hash_code(const struct reading *r, const struct code *code)
{
	uint64_t texts = pl_hash_mix(hash_string(r, code->name), hash_string(r, code->file));
	size_t size;
	const uint8_t *table = view_line_table(r, code, &size);

	return pl_hash_mix(texts + code->first_line, table ? pl_hash(table, size) : 0);
}

/* `inner` is the last frame that has been described, or NULL. */
static enum verdict describe(struct reading *r, struct pl_python_frame *frame,
			     const struct pl_python_frame *inner)
{
	struct code code;
	uint64_t index;

	if (!read_code(r, frame->code, &code))
		return IS_BAD;
	if (r->process->confirm && !(inner && inner->code == frame->code) &&
	    !r->process->confirm(r->process, frame->code, hash_code(r, &code)))
		return IS_UNCONFIRMED;

	enum verdict verdict = find_instruction(r, frame, &code, &index);

	if (verdict != IS_GOOD)
		return verdict;
	if (r->room - r->used < LEAST_TEXT_ROOM)
		return LACKS_ROOM;
	if (inner && inner->code == frame->code)
		frame->name = inner->name;
	else if (!add_text(r, code.name, &frame->name))
		return IS_BAD;
	if (inner && code.file == r->last_file)
		frame->file = inner->file;
	else if (!add_text(r, code.file, &frame->file))
		return IS_BAD;
	r->last_file = code.file;
	frame->first_line = code.first_line;
	frame->line = inner && inner->code == frame->code && inner->pointer == frame->pointer ?
			      inner->line :
			      find_line(r, &code, index);
	return IS_GOOD;
}

/* From 3.11 the instructions lie inside the code object, but for a thread's own copy of them. */
static bool is_plausible(const struct pl_python_layout *layout, const struct pl_python_frame *frame)
{
	return layout->chain == PL_FRAME_OBJECTS ||
	       frame->pointer + INSTRUCTION_SIZE - (frame->code + layout->code.bytecode) <
		       USUAL_BYTECODE;
}

static bool describe_all(struct reading *r)
{
	struct pl_python_stack *stack = r->stack;
	size_t count = stack->nr_frames;
	struct pl_python_frame *inner = NULL;

	if (count && r->process->renew)
		r->process->renew(r->process);
	r->used = offsetof(struct pl_python_stack, frames[count]);
	stack->nr_frames = 0;
	for (size_t i = 0; i < count; i++) {
		struct pl_python_frame frame = stack->frames[i];

		r->process->may_dangle = i < FRAMES_IN_FLUX || !is_plausible(r->layout, &frame);

		enum verdict verdict = describe(r, &frame, inner);

		if (verdict == IS_BAD)
			return false;
		if (verdict == LACKS_ROOM) {
			stack->is_cut = true;
			break;
		}
		if (verdict == IS_UNCONFIRMED) {
			/* Its callees go too, since they may be those of the code that was there
			 * before. */
			stack->is_unconfirmed = true;
			stack->nr_frames = 1;
			inner = &stack->frames[0];
			*inner = (struct pl_python_frame){ .c_frame = frame.c_frame };
			r->last_file = 0;
		} else if (verdict == IS_GOOD) {
			inner = &stack->frames[stack->nr_frames++];
			*inner = frame;
		} else if (inner && !inner->c_frame) {
			inner->c_frame = frame.c_frame;
		}
	}
	if (inner && !inner->c_frame)
		inner->c_frame = PL_SOME_C_FRAME;
	stack->size = (uint16_t)pl_round_up(r->used, 8);
	return true;
}

static bool read_from_c_frame(struct reading *r, uint64_t c_frame)
{
	uint64_t frame;

	return pl_read_python_word(r->process, c_frame + r->layout->c_frame.frame, &frame) &&
	       follow_chain(r, frame, c_frame) && describe_all(r);
}

bool pl_read_python_stack(struct pl_python_process *process, uint64_t thread,
			  struct pl_python_stack *stack, size_t room)
{
	const struct pl_python_layout *layout = process->layout;
	struct reading r = { process, layout, stack, pl_min(room, PL_MOST_PYTHON_BYTES) };
	uint64_t first;

	process->may_dangle = false;
	if (room < sizeof(*stack) ||
	    !pl_read_python_word(process, thread + layout->thread.frame, &first))
		return false;
	*stack = (struct pl_python_stack){ .has_qualified_names =
						   layout->chain != PL_FRAME_OBJECTS };
	if (!layout->c_frame.exists)
		return follow_chain(&r, first, 0) && describe_all(&r);
	if (read_from_c_frame(&r, first))
		return true;
	/* The interpreter links a new C frame in before it has filled it. */
	process->may_dangle = true;
	return process->is_own &&
	       pl_read_python_word(process, first + layout->c_frame.previous, &first) &&
	       read_from_c_frame(&r, first);
}

bool pl_is_python_stack(const struct pl_python_stack *stack, size_t size)
{
	if (size < sizeof(*stack) || stack->size != size ||
	    stack->nr_frames > PL_MOST_PYTHON_FRAMES ||
	    offsetof(struct pl_python_stack, frames[stack->nr_frames]) > size)
		return false;
	for (size_t i = 0; i < stack->nr_frames; i++) {
		const struct pl_python_frame *frame = &stack->frames[i];

		if (frame->name.offset + frame->name.size > stack->size ||
		    frame->file.offset + frame->file.size > stack->size)
			return false;
	}
	return true;
}
