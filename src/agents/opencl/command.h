/* Follows a command from the call that enqueues it to the completion of its event. */
#pragma once

#include "agents/opencl/layer.h"
#include "gpu/launches.h"

/* The last parameters of every function that enqueues a command. */
#define PL_CL_EVENTS cl_uint nr_awaited, const cl_event *awaited, cl_event *event_out

struct pl_cl_command {
	struct pl_dispatch *record; /* NULL if the command gets no row */
	struct pl_dispatch *wait;   /* NULL unless the call blocks */
	cl_event event;
};

/* Fills in the rest of `work`, and notes it. `queue` may be NULL. */
struct pl_dispatch *pl_cl_note(struct pl_cl_queue *queue, struct pl_dispatch *work);

/* The same for a copy or a fill. */
struct pl_dispatch *pl_cl_note_copy(cl_command_queue handle, enum pl_work_kind kind,
				    uint64_t bytes);

/* Gives NULL unless the call `blocks`. */
static inline struct pl_dispatch *pl_cl_note_wait(const char *call, cl_bool blocks)
{
	return blocks ? pl_gpu_wait_begin(PL_OPENCL, pl_launch_text(call)) : NULL;
}

/* Where the runtime is to put the command's event. */
static inline cl_event *pl_cl_event_place(struct pl_cl_command *command, cl_event *event_out)
{
	return command->record ? &command->event : event_out;
}

/* Comes after the call, hands the event to the program if it wants one, and gives `result`. */
cl_int pl_cl_follow(const struct pl_cl_command *command, cl_int result, cl_event *event_out);

/* In a function with PL_CL_EVENTS: passes the call on, and follows the command that is `noted`. */
#define PL_CL_ENQUEUE(noted, blocks, function, ...)                                   \
	({                                                                            \
		struct pl_cl_command command = { noted };                             \
		command.wait = pl_cl_note_wait(#function, blocks);                    \
		pl_cl_follow(&command,                                                \
			     pl_cl->function(__VA_ARGS__, nr_awaited, awaited,        \
					     pl_cl_event_place(&command, event_out)), \
			     event_out);                                              \
	})

/* The bytes of a box in a buffer, or of a box of pixels if there is an `image`. */
uint64_t pl_cl_bytes_of_box(const size_t *sizes, cl_mem image);
