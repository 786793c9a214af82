// sampled CASE: what programs do that samplers have been known to break. A case exits with 0.
#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "work.h"

template <typename Step> static void repeat_for_ms(int ms, Step step)
{
	for (uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000ULL;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)
		step();
}

static void fork_large()
{
	std::vector<char> memory(256 << 20, 1);

	for (int i = 0; i < 5; i++) {
		if (fork() == 0)
			_exit(0);
		CHECK(wait(nullptr) > 0);
	}
}

static void reset_stop_and_exec()
{
	sigset_t all;

	burn_ms(20);
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	burn_ms(20);

	pid_t child = fork();

	if (child == 0) {
		burn_ms(20);
		raise(SIGSTOP);
		_exit(0);
	}
	CHECK(waitpid(child, nullptr, WUNTRACED) == child && kill(child, SIGCONT) == 0 &&
	      wait(nullptr) == child);
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, nullptr);
	burn_ms(20);
	CHECK(execlp("sh", "sh", "-c", "true", nullptr) == 0);
}

static void poll_beside_a_busy_thread()
{
	std::atomic<bool> done{ false };
	std::thread busy([&done] {
		while (!done)
			burn_ms(1);
	});

	for (int i = 0; i < 300; i++) {
		for (volatile int spin = 0; spin < 100000; spin = spin + 1)
			;
		CHECK(poll(nullptr, 0, 1) == 0);
	}
	done = true;
	busy.join();
}

static void use_the_loader_and_allocator()
{
	repeat_for_ms(200, [] {
		void *frames[32];

		for (int i = 0; i < 20; i++) {
			try {
				throw std::runtime_error(std::string(1000, 'x'));
			} catch (const std::exception &) {
				backtrace(frames, 32);
			}
		}
		void *library = dlopen("libresolv.so.2", RTLD_NOW);

		CHECK(library && dlclose(library) == 0);
	});
}

static void hold_the_runtimes_locks()
{
	std::thread other(use_the_loader_and_allocator);

	use_the_loader_and_allocator();
	other.join();
}

static void replace_all_descriptors()
{
	struct stat status;

	burn_ms(20);
	closefrom(3);

	int own = open("own", O_RDWR | O_CREAT, 0600);

	for (int fd = own + 1; fd < 600; fd++)
		dup2(own, fd);
	std::thread(burn_ms, 50).join();
	burn_ms(50);
	CHECK(fstat(599, &status) == 0 && status.st_size == 0 && lseek(own, 0, SEEK_CUR) == 0);
}

static void equal_threads()
{
	std::vector<std::thread> threads(4);
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, nullptr);
	for (auto &thread : threads)
		thread = std::thread(burn_ms, 200);
	for (auto &thread : threads)
		thread.join();
}

static void fault()
{
	touch_pages(20000);
}

int main(int argc, char **argv)
{
	const std::map<std::string, void (*)()> cases = {
		{ "fork", fork_large },
		{ "exec", reset_stop_and_exec },
		{ "poll", poll_beside_a_busy_thread },
		{ "locks", hold_the_runtimes_locks },
		{ "descriptors", replace_all_descriptors },
		{ "equal", equal_threads },
		{ "fault", fault },
	};

	CHECK(argc == 2 && cases.count(argv[1]));
	cases.find(argv[1])->second();
}
