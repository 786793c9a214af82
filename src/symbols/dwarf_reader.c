/*
 * A question is a struct question and then the addresses. The answer has, for each address, a
 * struct sent_frame with its three texts for each frame, and then one that is marked as the end.
 */
#include "symbols/dwarf_reader.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/usage.h"
#include "symbols/scopes.h"

#define PATIENCE_MS 500

struct question {
	struct pl_elf *elf;
	size_t count;
};

struct sent_frame {
	uint64_t whole_copy;
	uint32_t line;
	uint16_t is_end, lack;
};

static int send_frame(const struct pl_source_frame *frame, void *out)
{
	fwrite(&(struct sent_frame){ frame->whole_copy, frame->line }, sizeof(struct sent_frame), 1,
	       out);
	fprintf(out, "%s%c%s%c%s%c", frame->name, 0, frame->file, 0, frame->line_file, 0);
	return 0;
}

static int answer_question(FILE *in, FILE *out)
{
	static PL_MAP(struct opened {
		struct pl_elf *key;
		struct pl_scopes scopes;
	}) files;
	struct question question;

	if (fread(&question, sizeof(question), 1, in) != 1)
		return -EPIPE;

	pl_autofree uint64_t *addresses = calloc(question.count, sizeof(*addresses));
	bool is_new = !pl_map_find(&files, question.elf);
	struct opened *file = pl_map_get(&files, question.elf);

	if (!addresses || !file ||
	    fread(addresses, sizeof(*addresses), question.count, in) != question.count)
		return -EPIPE;
	errno = 0;
	if (is_new)
		PL_TRY(pl_scopes_open(&file->scopes, question.elf));
	for (size_t i = 0; i < question.count; i++) {
		PL_TRY(pl_scopes_visit(&file->scopes, addresses[i], send_frame, out));

		struct sent_frame end = { .is_end = true,
					  .lack = pl_scopes_lack(&file->scopes, addresses[i]) };

		/* libdw takes much of what it has no memory for as missing from the file. */
		if (errno == ENOMEM)
			return -ENOMEM;
		fwrite(&end, sizeof(end), 1, out);
	}
	return fflush(out) == 0 ? 0 : -EPIPE;
}

/* Whoever waits for one of the collector's pipes to close must not have to wait for this child. */
static void close_all_but(int kept)
{
	DIR *open_files = opendir("/proc/self/fd");

	for (struct dirent *entry; open_files && (entry = readdir(open_files));) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd != kept && fd != dirfd(open_files))
			close(fd);
	}
	if (open_files)
		closedir(open_files);
}

static _Noreturn void serve(int fd)
{
	close_all_but(fd);
	prctl(PR_SET_NAME, "perfloom-dwarf");
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_DUMPABLE, 0);

	FILE *in = fdopen(fd, "r"), *out = fdopen(fd, "w");

	while (in && out && answer_question(in, out) == 0)
		;
	_exit(0);
}

/*
 * The child has one thread, so if it sleeps while it is its turn, it waits for a lock that another
 * of our threads held at the fork. Some allocators do that, such as gcc's AddressSanitizer's.
 */
static bool wait_for_child(struct pl_dwarf_reader *reader, short event)
{
	struct pollfd end = { reader->fd, event };
	struct pl_task_status status;

	while (!reader->is_stuck && poll(&end, 1, PATIENCE_MS) <= 0)
		reader->is_stuck = pl_proc_process(reader->pid, &status) == 0 && status.sleeping &&
				   poll(&end, 1, 0) == 0;
	return !reader->is_stuck;
}

static ssize_t receive_bytes(void *data, char *bytes, size_t size)
{
	struct pl_dwarf_reader *reader = data;

	return wait_for_child(reader, POLLIN) ? read(reader->fd, bytes, size) : -1;
}

static bool start(struct pl_dwarf_reader *reader)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
		return false;

	pid_t pid = fork();

	if (pid == 0) {
		close(ends[0]);
		serve(ends[1]);
	}
	close(ends[1]);
	reader->pid = pid > 0 ? pid : 0;
	reader->fd = ends[0];
	reader->is_stuck = false;
	reader->stream = fopencookie(reader, "r", (cookie_io_functions_t){ .read = receive_bytes });
	if (!reader->stream)
		close(ends[0]);
	return reader->pid && reader->stream;
}

static bool send_bytes(struct pl_dwarf_reader *reader, const void *bytes, size_t size)
{
	for (ssize_t sent = 0; size; bytes = (const char *)bytes + sent, size -= (size_t)sent)
		if (!wait_for_child(reader, POLLOUT) ||
		    (sent = send(reader->fd, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT)) <= 0)
			return false;
	return true;
}

static const char *receive_text(struct pl_dwarf_reader *reader)
{
	pl_autofree char *text = NULL;
	size_t size = 0;
	ssize_t length = getdelim(&text, &size, '\0', reader->stream);
	uint32_t id = length > 0 ? pl_names_add(&reader->texts, text, (size_t)length - 1) : 0;

	return id ? pl_names_text(&reader->texts, id) : NULL;
}

static bool receive_frames(struct pl_dwarf_reader *reader, struct pl_dwarf_answer *answer)
{
	for (struct sent_frame sent; fread(&sent, sizeof(sent), 1, reader->stream) == 1;) {
		if (sent.is_end)
			return pl_vec_push(&answer->ends,
					   (struct pl_dwarf_end){ answer->frames.count,
								  sent.lack }) == 0;

		struct pl_source_frame frame = { receive_text(reader), NULL, NULL, sent.line,
						 sent.whole_copy };

		frame.file = receive_text(reader);
		frame.line_file = receive_text(reader);
		if (!frame.name || !frame.file || !frame.line_file ||
		    pl_vec_push(&answer->frames, frame) != 0)
			break;
	}
	return false;
}

static bool ask_once(struct pl_dwarf_reader *reader, struct pl_elf *elf, const uint64_t *addresses,
		     size_t count, struct pl_dwarf_answer *answer)
{
	bool alive =
		(reader->pid || start(reader)) &&
		send_bytes(reader, &(struct question){ elf, count }, sizeof(struct question)) &&
		send_bytes(reader, addresses, count * sizeof(*addresses));

	answer->frames.count = answer->ends.count = 0;
	while (alive && answer->ends.count < count)
		alive = receive_frames(reader, answer);
	if (!alive) {
		answer->ends.count = 0;
		pl_dwarf_stop(reader);
	}
	return alive;
}

bool pl_dwarf_ask(struct pl_dwarf_reader *reader, struct pl_elf *elf, const uint64_t *addresses,
		  size_t count, struct pl_dwarf_answer *answer)
{
	/* An earlier question's child may have been killed since: that is not this file's fault. */
	bool is_old = reader->pid;

	return ask_once(reader, elf, addresses, count, answer) ||
	       ((is_old || reader->is_stuck) && ask_once(reader, elf, addresses, count, answer));
}

void pl_dwarf_stop(struct pl_dwarf_reader *reader)
{
	if (reader->stream) {
		fclose(pl_steal(&reader->stream));
		close(reader->fd);
	}
	if (reader->pid) {
		kill(reader->pid, SIGKILL);
		waitpid(reader->pid, NULL, 0);
	}
	reader->pid = 0;
}

void pl_dwarf_free(struct pl_dwarf_reader *reader)
{
	pl_dwarf_stop(reader);
	pl_names_free(&reader->texts);
}
