/* Reading a thread's Python frames from outside its process, which is not stopped for that. */
#include "base/clock.h"
#include "unwind/memory.h"
#include "unwind/unwinder.h"

#define MOST_STATES 100000 /* A list that is longer has a loop. */
#define LARGEST_STRUCT (1 << 20)
#define LARGEST_PTHREAD 4096 /* glibc's record of a thread */
#define MOST_ATTEMPTS 3
#define MOST_READS_TO_CONFIRM 8

/* A thread that may well be outside Python has the list of states read again this often. */
#define LIST_PAUSE_NS (100 * NS_PER_MS)

struct reader {
	struct pl_python_process process;
	struct pl_peeks *peeks;
	struct pl_python_space *space;
	struct pl_python_thread *thread;
};

static const void *view(struct pl_python_process *process, uint64_t address, size_t size)
{
	return pl_peek(container_of(process, struct reader, process)->peeks, address, size);
}

static const void *view_earlier(struct pl_python_process *process, uint64_t address, size_t size)
{
	return pl_peek_earlier(container_of(process, struct reader, process)->peeks, address, size);
}

static void renew(struct pl_python_process *process)
{
	struct reader *reader = container_of(process, struct reader, process);

	reader->space->nr_reads++;
	pl_peeks_begin(reader->peeks, reader->thread->key, &reader->thread->code_plan);
}

static bool confirm(struct pl_python_process *process, uint64_t address, uint64_t hash)
{
	struct reader *reader = container_of(process, struct reader, process);
	struct pl_python_code *code = pl_map_get(&reader->space->codes, address);

	if (!code) {
		reader->peeks->error = ENOMEM;
		return false;
	}
	if (code->hash != hash || !code->first_read)
		*code = (struct pl_python_code){ address, hash, reader->space->nr_reads };
	return code->first_read < reader->space->nr_reads;
}

/* 0 if it cannot be read. */
static uint64_t word_at(struct reader *reader, uint64_t address)
{
	uint64_t word = 0;

	pl_read_python_word(&reader->process, address, &word);
	return word;
}

/* The offsets in an interpreter's state change between releases of one version, from 3.13 on. */
static uint64_t list_offset(struct reader *reader, uint64_t runtime, uint16_t listed)
{
	return reader->process.layout->lists.are_published ?
		       pl_min(word_at(reader, runtime + listed), LARGEST_STRUCT) :
		       listed;
}

static int add_state(struct reader *reader, uint64_t *address)
{
	const struct pl_python_layout *layout = reader->process.layout;
	uint64_t words[32] = { 0 };
	struct pl_python_state state = { *address };

	pl_read_memory(reader->thread->key, *address, words,
		       pl_max(layout->thread.pthread, layout->thread.tid) + 8);
	state.pthread = words[layout->thread.pthread / 8];
	state.tid = layout->thread.tid ? words[layout->thread.tid / 8] : 0;
	*address = words[layout->thread.next / 8];
	return pl_vec_push(&reader->space->states, state);
}

static int list_states(struct reader *reader, uint64_t runtime)
{
	struct pl_python_space *python = reader->space;
	const struct pl_python_layout *layout = reader->process.layout;
	uint64_t first = list_offset(reader, runtime, layout->lists.first_interpreter);
	uint64_t next = list_offset(reader, runtime, layout->lists.next_interpreter);
	uint64_t threads = list_offset(reader, runtime, layout->lists.first_thread);
	size_t steps = 0;

	python->states.count = 0;
	python->listed_ns = pl_now_ns();
	for (uint64_t at = word_at(reader, runtime + first); at && steps++ < MOST_STATES;
	     at = word_at(reader, at + next))
		for (uint64_t state = word_at(reader, at + threads);
		     state && steps++ < MOST_STATES;)
			PL_TRY(add_state(reader, &state));
	return 0;
}

/*
 * A state has its thread's pthread_t, which is right in any pid namespace and after a fork. A
 * thread has one state for each interpreter that it has entered, and the first with frames counts.
 */
static bool read_by_list(struct reader *reader, struct pl_python_stack *stack)
{
	pid_t tid = reader->thread->key;
	uint64_t record = pl_find_thread_record(tid);

	pl_vec_for_each(state, &reader->space->states)
		if ((record ? record - state->pthread < LARGEST_PTHREAD :
			      state->tid == (uint64_t)tid) &&
		    word_at(reader, state->address + reader->process.layout->thread.pthread) ==
			    state->pthread &&
		    pl_read_python_stack(&reader->process, state->address, stack,
					 PL_MOST_PYTHON_BYTES) &&
		    stack->nr_frames)
			return true;
	return false;
}

/*
 * A function can end during a read, and the memory of its code, name or lines then hold something
 * else. So code counts only if it is the same before and after the read of the frames. That takes
 * a second read for code that is new.
 */
static bool read_until_confirmed(struct reader *reader, struct pl_python_stack *stack)
{
	for (int i = 1; read_by_list(reader, stack) && reader->peeks->error != ENOMEM; i++) {
		if (!stack->is_unconfirmed || i == MOST_READS_TO_CONFIRM)
			return true;
		pl_peeks_begin(reader->peeks, reader->thread->key, &reader->thread->frame_plan);
	}
	return false;
}

struct pl_python_thread *pl_fetch_python(struct pl_unwinder *unwinder, struct pl_space *space,
					 struct pl_loaded_interpreter interpreter, pid_t tid,
					 bool is_expected)
{
	const struct pl_interpreter *symbols = &interpreter.module->interpreter;
	struct pl_python_unwinder *python = &unwinder->python;
	struct pl_python_thread *thread = pl_map_get(&space->python.threads, tid);
	struct reader reader = { { symbols->layout, interpreter.base + symbols->code_type, view,
				   view_earlier, renew, confirm },
				 &python->peeks,
				 &space->python,
				 thread };
	int error = thread ? 0 : ENOMEM;

	/* A thread that runs can change its frames under a read, so one failure proves nothing. */
	for (int attempt = 0; !error && attempt < MOST_ATTEMPTS; attempt++) {
		if (attempt && !is_expected &&
		    pl_now_ns() < space->python.listed_ns + LIST_PAUSE_NS)
			return NULL;
		pl_peeks_begin(reader.peeks, tid, &thread->frame_plan);
		if (attempt == (space->python.states.count ? MOST_ATTEMPTS - 1 : 0) ||
		    (attempt && !is_expected))
			error = -list_states(&reader, interpreter.base + symbols->runtime);
		if (!error && read_until_confirmed(&reader, &python->read.stack)) {
			python->tally.nr_read++;
			return thread;
		}
		error = error ?: reader.peeks->error;
	}
	unwinder->out_of_memory |= error == ENOMEM;
	python->tally.nr_refused += is_expected && (error == EPERM || error == EACCES);
	if (is_expected && !error) {
		python->tally.nr_failed++;
		python->tally.failed_build = interpreter.module->code.path;
	}
	return NULL;
}

static void free_thread(struct pl_python_thread *thread)
{
	pl_vec_free(&thread->frame_plan);
	pl_vec_free(&thread->code_plan);
	pl_vec_free(&thread->earlier.frames);
}

void pl_unwinder_forget_thread(struct pl_unwinder *unwinder, pid_t pid, pid_t tid)
{
	struct pl_space *space = pl_map_find(&unwinder->spaces, pid);
	struct pl_python_thread *thread = space ? pl_map_find(&space->python.threads, tid) : NULL;

	if (thread) {
		free_thread(thread);
		pl_map_remove(&space->python.threads, thread);
	}
}

void pl_python_space_free(struct pl_python_space *python)
{
	pl_vec_for_each(thread, &python->threads)
		free_thread(thread);
	pl_map_free(&python->threads);
	pl_map_free(&python->codes);
	pl_vec_free(&python->states);
}
