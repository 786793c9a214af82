/*
 * cuda_collect FILE PROGRAM...: a collector for machines on which the command cannot be built. It
 * gives the program a channel, and then writes its records to FILE, one JSON object a line.
 * With COLLECT_WHEN_STARTED in the environment it acts as `--gpu-capture started` does.
 */
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/error.h"
#include "channel/dispatches.h"
#include "channel/reader.h"

static struct pl_channel_reader reader;

static const void *at(uint64_t offset)
{
	return pl_extents_at(&reader.extents, offset, sizeof(uint64_t));
}

static void print_text(FILE *file, uint64_t offset)
{
	const struct pl_text *text = at(offset);

	fputc('"', file);
	for (uint64_t i = 0; text && i < text->length; i++)
		fprintf(file, "\\u%04x", (unsigned char)text->bytes[i]);
	fputc('"', file);
}

static void print_launch(FILE *file, int pid, const struct pl_dispatch *launch)
{
	static const char *const states[] = {
		[PL_DISPATCH_LAUNCHED] = "untimed",
		[PL_DISPATCH_TIMED] = "ok",
		[PL_DISPATCH_UNTIMED] = "untimed",
		[PL_DISPATCH_FAILED] = "failed",
	};
	static const char *const kinds[PL_NR_WORK_KINDS] = { "kernel",	  "to-device", "to-host",
							     "on-device", "fill",      "wait",
							     "pause" };
	const struct pl_dispatch_counters *counters = at(launch->counters);

	if (launch->state >= ARRAY_SIZE(states) || !states[launch->state])
		return;
	fprintf(file,
		"{\"pid\": %d, \"tid\": %d, \"status\": \"%s\", \"start_ns\": %" PRIu64
		", \"end_ns\": %" PRIu64 ", \"grid_x\": %" PRIu64 ", \"group_x\": %u, \"kernel\": ",
		pid, launch->site.tid, states[launch->state], launch->start_ns, launch->end_ns,
		launch->grid[0], launch->group[0]);
	print_text(file, launch->name);
	fprintf(file,
		", \"kind\": \"%s\", \"launch_ns\": %" PRIu64 ", \"bytes\": %" PRIu64
		", \"registers\": %u, \"scratch_bytes\": %u, \"device\": ",
		kinds[launch->kind], launch->site.time_ns, launch->bytes,
		launch->resources.registers, launch->resources.scratch_bytes);
	print_text(file, launch->device);
	for (uint64_t i = 0; counters && i < counters->count; i++) {
		fputs(", ", file);
		print_text(file, counters->items[i].name);
		fprintf(file, ": %.17g", counters->items[i].value);
	}
	fputs("}\n", file);
}

static int run(char **arguments)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		execvp(arguments[0], arguments);
		_exit(127);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return 126;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int main(int argc, char **argv)
{
	char address[PL_ADDRESS_SIZE];

	if (argc < 3 || pl_channel_create(&reader, address) != 0)
		return 125;
	setenv(PL_CHANNEL_VARIABLE, address, 1);
	if (getenv("COLLECT_WHEN_STARTED"))
		reader.header->gpu_capture = PL_GPU_CAPTURE_STARTED;

	int status = run(argv + 2);
	FILE *file = fopen(argv[1], "w");

	/* This maps all that was written, so that no record reaches past the mapping. */
	if (!file || !at(reader.header->used - sizeof(uint64_t)))
		return 125;
	for (const struct pl_dispatch_block *block = at(reader.header->dispatches); block;
	     block = at(block->next))
		for (size_t i = 0; i < PL_BLOCK_SLOTS; i++)
			print_launch(file, block->pid, &block->slots[i]);
	for (const struct pl_agent_note *note = at(reader.header->notes); note;
	     note = at(note->next)) {
		fputs("{\"status\": \"note\", \"kernel\": ", file);
		print_text(file, note->text);
		fputs("}\n", file);
	}
	return fclose(file) == 0 ? status : 125;
}
