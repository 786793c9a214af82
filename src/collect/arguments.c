#include "collect/arguments.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "collect/command_text.h"
#include "collect/run.h"
#include "collect/valgrind.h"

/* The kernel tells of an exec a moment before /proc has the new arguments. */
#define RETRY_NS (100 * NS_PER_US)
#define LONGEST_EXEC_NS NS_PER_S

typedef PL_VEC(char *) word_list;

static int add_news(struct pl_process *process, struct pl_argument_news added)
{
	__typeof__(process->arguments.news) *news = &process->arguments.news;
	size_t i = news->count;

	PL_TRY(pl_vec_push(news, added));
	for (; i && news->items[i - 1].time_ns > added.time_ns; i--)
		news->items[i] = news->items[i - 1];
	news->items[i] = added;
	return 0;
}

static int add_words(struct pl_tree *tree, struct pl_process *process, struct pl_argument_news news,
		     char *const *words, bool has_more)
{
	pl_autofree char *text = pl_arguments_text(words, has_more);

	news.text_id = text ? pl_names_add(&tree->argument_texts, text, strlen(text)) : 0;
	if (!news.text_id)
		return pl_fail_memory();
	if (news.source == PL_ANNOUNCED && *words)
		pl_copy_name(news.name, basename(*words));
	return add_news(process, news);
}

static void apply_look(struct pl_argument_news *known, const struct pl_argument_news *look)
{
	/* A second look at one program can only find what it has made of its arguments. */
	if (look->program == known->program || (known->source == PL_TOLD && !known->program)) {
		known->program = look->program;
		*known->name = '\0';
	} else {
		*known = *look;
	}
}

/* What the process had at a time. */
static struct pl_argument_news work_out(const struct pl_process *process, uint64_t time_ns)
{
	struct pl_argument_news known = process->arguments.inherited;
	const struct pl_argument_news *announced = NULL;

	pl_vec_for_each(news, &process->arguments.news) {
		uint64_t program = known.program;

		if (news->time_ns > time_ns)
			break;
		if (news->source == PL_ANNOUNCED) {
			announced = news;
			continue;
		}
		if (news->source == PL_LOOKED_UP)
			apply_look(&known, news);
		else if (news->source == PL_EXEC_SEEN && announced)
			known = (struct pl_argument_news){ PL_TOLD, announced->text_id };
		else
			known = *news;
		if (news->source != PL_LOOKED_UP || known.program != program)
			announced = NULL;
	}
	/* Of an exec that went unseen, only the name may tell. */
	return announced && strcmp(announced->name, process->command) == 0 ? *announced : known;
}

const char *pl_process_arguments(const struct pl_tree *tree, struct pl_process *process)
{
	struct pl_argument_history *history = &process->arguments;

	if (history->parent) {
		struct pl_argument_news at_fork = work_out(history->parent, process->start_ns);

		history->inherited.text_id = at_fork.text_id;
		history->inherited.program = at_fork.program;
	}

	struct pl_argument_news last = work_out(process, UINT64_MAX);

	if (!last.text_id || (*last.name && strcmp(last.name, process->command) != 0))
		return NULL;
	return pl_names_text(&tree->argument_texts, last.text_id);
}

void pl_inherit_program(struct pl_process *process, const struct pl_process *parent)
{
	pl_copy_name(process->command, parent->command);
	pl_copy_name(process->arguments.inherited.name, parent->command);
	process->arguments.parent = parent;
}

int pl_note_exec(struct pl_tree *tree, struct pl_process *process, uint64_t time_ns)
{
	PL_TRY(add_news(process, (struct pl_argument_news){ PL_EXEC_SEEN, .time_ns = time_ns }));
	return pl_tree_add_unread(tree, process);
}

int pl_announce_arguments(struct pl_tree *tree, struct pl_process *process, char *const *words)
{
	return add_words(tree, process, (struct pl_argument_news){ PL_ANNOUNCED }, words, false);
}

/* A last word with no end has been cut, and is left out, since its secrets cannot be told. */
static int split(char *bytes, size_t size, word_list *words)
{
	for (char *at = bytes, *end; (end = memchr(at, '\0', size - (size_t)(at - bytes)));
	     at = end + 1)
		PL_TRY(pl_vec_push(words, at));
	return pl_vec_push(words, NULL);
}

int pl_take_arguments(struct pl_tree *tree, const struct pl_arguments_head *head, char *bytes)
{
	pl_autovec word_list words = { 0 };
	struct pl_argument_news news = {
		head->kind == PL_ARGUMENTS_OWN ? PL_TOLD : PL_ANNOUNCED,
		.time_ns = head->kind == PL_ARGUMENTS_SPAWNED ? 0 : head->time_ns,
		.program = head->stack_start,
	};

	if (!pl_tree_process(tree, head->pid))
		return 0;

	const struct pl_task *first =
		pl_tree_find_or_add(tree, head->pid, head->pid, head->time_ns);

	PL_TRY(split(bytes, head->size, &words));
	return add_words(tree, first->process, news, words.items,
			 head->size == PL_MOST_ARGUMENT_BYTES);
}

/* Gives the size, which is 0 if the process is gone or in the middle of an exec. */
static size_t read_command_line(pid_t pid, char bytes[PL_MOST_ARGUMENT_BYTES])
{
	char path[32];
	size_t size = 0;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);

	pl_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);

	for (ssize_t count;
	     fd >= 0 && (count = read(fd, bytes + size, PL_MOST_ARGUMENT_BYTES - size)) > 0;)
		size += (size_t)count;
	return size;
}

/*
 * A program may write a title over its arguments, such as "nginx: worker process", and pad it with
 * zeros. This makes words of that. Gives the new size.
 */
static size_t split_title(char *bytes, size_t size, const char *name)
{
	size_t length = strnlen(bytes, size);

	for (size_t i = length; i < size; i++)
		if (bytes[i])
			return size;
	if (length == PL_MOST_ARGUMENT_BYTES)
		return size;
	bytes[length] = '\0';
	if (strncmp(basename(bytes), name, PL_COMM_SIZE - 1) == 0 && strlen(bytes) + 2 >= size &&
	    (*bytes == '/' || *bytes == '.' || !strchr(bytes, ' ')))
		return pl_max(size, length + 1);
	for (char *blank = bytes; (blank = strchr(blank, ' '));)
		*blank++ = '\0';
	return length + 1;
}

/* Gives 1 if there is nothing more to find, and 0 if /proc shows no arguments. */
static int look_up(struct pl_tree *tree, struct pl_process *process,
		   const struct pl_task_status *status)
{
	/* Each exec puts the stack at a new, random place. /proc hides that of other users. */
	struct pl_argument_news news = {
		PL_LOOKED_UP, .time_ns = pl_now_ns(),
		.program = status->stack_start ?: pl_hash(status->name, strlen(status->name))
	};

	if (status->ended || (process->arguments.news.count &&
			      work_out(process, UINT64_MAX).program == news.program))
		return 1;

	pl_autofree char *bytes = malloc(PL_MOST_ARGUMENT_BYTES);
	pl_autovec word_list words = { 0 };

	if (!bytes)
		return pl_fail_memory();

	size_t size = read_command_line(process->pid, bytes);

	if (!size)
		return 0;
	PL_TRY(split(bytes, split_title(bytes, size, status->name), &words));
	PL_TRY(add_words(tree, process, news, pl_skip_valgrind(words.items),
			 size == PL_MOST_ARGUMENT_BYTES));
	return 1;
}

int pl_look_up_arguments(struct pl_tree *tree, struct pl_process *process,
			 const struct pl_task_status *status)
{
	PL_TRY(look_up(tree, process, status));
	return 0;
}

int pl_look_up_unread_arguments(struct pl_run *run)
{
	struct pl_tree *tree = &run->tree;

	for (size_t i = tree->unread.count; i--;) {
		struct pl_process *process = tree->unread.items[i].process;
		uint64_t age_ns = pl_now_ns() - tree->unread.items[i].since_ns;
		struct pl_task_status status;
		int is_done = process->end_ns || work_out(process, UINT64_MAX).source == PL_TOLD ||
			      pl_proc_process(process->pid, &status) != 0;

		if (!is_done)
			PL_TRY(is_done = look_up(tree, process, &status));
		if (is_done || age_ns > LONGEST_EXEC_NS)
			pl_vec_drop(&tree->unread, i);
		else
			pl_run_wake_within(run, pl_max(RETRY_NS, age_ns / 2));
	}
	return 0;
}
