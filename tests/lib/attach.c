/* Sets that count other threads, processes and CPUs. */
#include <sys/socket.h>

#include "support/sets.h"

#define PAGES 1000

/* Starting a thread or a process takes faults too, above all with a sanitizer. */
#define assert_faults(set, count) assert_in_range(value_of(set, 0), count, (count) + PAGES - 1)

/* A thread or process that works when it is told to. */
struct worker {
	int ours, its;
	pid_t tid;
};

static void *work(void *unused)
{
	touch_pages(PAGES);
	return NULL;
}

static void *serve(void *data)
{
	int fd = ((struct worker *)data)->its;
	uint64_t reply = gettid();
	char order;

	while (write(fd, &reply, sizeof(reply)) > 0 && read(fd, &order, 1) == 1 && order != 'q') {
		uint64_t start = thread_ns();

		if (order == 't')
			join_thread(start_thread(work, NULL));
		else if (order == 's')
			spin(MS(20));
		else
			work(NULL);
		reply = thread_ns() - start;
	}
	return NULL;
}

static uint64_t await(struct worker *worker)
{
	uint64_t reply;

	assert_int_equal(read(worker->ours, &reply, sizeof(reply)), sizeof(reply));
	return reply;
}

static void tell(struct worker *worker, char order)
{
	assert_int_equal(write(worker->ours, &order, 1), 1);
}

/* Gives the CPU time that the worker took, by its own clock. */
static uint64_t ask(struct worker *worker, char order)
{
	tell(worker, order);
	return await(worker);
}

static struct worker new_worker(void)
{
	int fds[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);
	return (struct worker){ fds[0], fds[1] };
}

static struct worker fork_worker(void)
{
	struct worker worker = new_worker();

	if (fork() == 0) {
		close(worker.ours);
		serve(&worker);
		_exit(0);
	}
	worker.tid = (pid_t)await(&worker);
	return worker;
}

static void dismiss(struct worker *worker)
{
	tell(worker, 'q');
	assert_child_succeeds(worker->tid);
}

static void a_thread_is_counted_alone(void)
{
	struct worker worker = new_worker();
	pthread_t thread = start_thread(serve, &worker);
	pid_t tid = (pid_t)await(&worker);
	struct perfloom_set *set =
		start_set("faults", OPTIONS(.target = PERFLOOM_TARGET_THREAD, .id = tid));

	ask(&worker, 'w');
	ask(&worker, 't');
	work(NULL);
	assert_faults(set, PAGES);
	assert_int_equal(info_of(set, 0).quality, PERFLOOM_MEASURED);
	tell(&worker, 'q');
	join_thread(thread);
	perfloom_set_close(set);
}

static void another_process_gives_the_cpu_time_of_its_own_clock(void)
{
	struct worker worker = fork_worker();

	for (uint32_t target = PERFLOOM_TARGET_THREAD; target <= PERFLOOM_TARGET_PROCESS;
	     target++) {
		uint64_t start = pl_now_ns();
		struct perfloom_set *set =
			start_set("task-clock", OPTIONS(.target = target, .id = worker.tid));
		uint64_t used = ask(&worker, 's'), value;

		/* /proc lags until the worker has gone back to sleep, or the next tick. */
		for (int i = 0; (value = value_of(set, 0)) < used - MS(1) && i < 1000; i++)
			nap(MS(1));
		/* perf's clock includes stolen time, so only the wall clock bounds it. */
		assert_in_range(value, used - MS(1), pl_now_ns() - start + MS(10));
		perfloom_set_close(set);
	}
	dismiss(&worker);
}

static void a_process_is_counted_with_its_later_threads(void)
{
	struct worker worker = fork_worker();
	struct perfloom_set *set =
		start_set("faults", OPTIONS(.target = PERFLOOM_TARGET_PROCESS, .id = worker.tid));

	ask(&worker, 'w');
	ask(&worker, 't');
	work(NULL);
	assert_faults(set, 2 * PAGES);
	dismiss(&worker);

	/* Without perf_event, the last figures went with the process. */
	assert_faults(set, 2 * PAGES);
	assert_int_equal(info_of(set, 0).quality,
			 have_perf_event() ? PERFLOOM_MEASURED : PERFLOOM_PARTIAL);
	perfloom_set_close(set);
}

static void work_in_child(void)
{
	pid_t child = fork();

	if (child == 0) {
		touch_pages(3 * PAGES);
		_exit(0);
	}
	assert_child_succeeds(child);
}

static void *stop_set(void *set)
{
	assert_ok(perfloom_set_stop(set));
	return NULL;
}

static void this_process_is_all_its_threads_and_no_child(void)
{
	struct worker worker = new_worker();
	pthread_t thread = start_thread(serve, &worker);

	await(&worker);

	struct perfloom_set *set = start_set("faults", OPTIONS(.target = PERFLOOM_TARGET_PROCESS));

	ask(&worker, 'w');
	work(NULL);
	tell(&worker, 'q');
	join_thread(thread);
	work_in_child();
	join_thread(start_thread(stop_set, set));
	assert_faults(set, 2 * PAGES);
	perfloom_set_close(set);
}

static void inherit_adds_threads_and_children(void)
{
	struct perfloom_set_options *options = OPTIONS(.flags = PERFLOOM_SET_INHERIT);

	if (!have_perf_event()) {
		assert_fails(try_open("faults", options), EACCES, "denied");
		return;
	}

	struct perfloom_set *set = start_set("faults", options);

	work(NULL);
	join_thread(start_thread(work, NULL));
	work_in_child();
	assert_faults(set, 5 * PAGES);
	perfloom_set_close(set);
}

static void a_cpu_is_counted_with_all_that_runs_on_it(void)
{
	struct perfloom_set_options *options =
		OPTIONS(.target = PERFLOOM_TARGET_CPU, .id = pin_to_cpu(0));

	if (!may_count_cpus()) {
		assert_fails(try_open("cpu-clock", options), EACCES, "CAP_PERFMON");
		return;
	}

	struct worker worker = fork_worker();
	struct perfloom_set *set = open_set("faults,cpu-clock", options);
	uint64_t start = pl_now_ns();

	assert_ok(perfloom_set_start(set));
	ask(&worker, 'w');
	nap(MS(10));
	assert_ok(perfloom_set_stop(set));
	assert_true(value_of(set, 0) >= PAGES);
	assert_in_range(value_of(set, 1), MS(9), pl_now_ns() - start + MS(1));
	dismiss(&worker);
	perfloom_set_close(set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_thread_is_counted_alone),
		TEST(another_process_gives_the_cpu_time_of_its_own_clock),
		TEST(a_process_is_counted_with_its_later_threads),
		TEST(this_process_is_all_its_threads_and_no_child),
		TEST(inherit_adds_threads_and_children),
		TEST(a_cpu_is_counted_with_all_that_runs_on_it),
	};

	return run_with_every_access(tests, ARRAY_SIZE(tests));
}
