#include <sys/epoll.h>

#include "base/clock.h"
#include "collect/course.h"
#include "collect/feeds/samples/sampling.h"
#include "fuzz.h"
#include "views/view.h"

FILE *nowhere(void)
{
	static FILE *file;

	if (!file)
		file = fopen("/dev/null", "we");
	REQUIRE(file);
	return file;
}

void start_run(struct pl_course *course, struct pl_collect_options *options, const char *denial)
{
	static char *const command[] = { "program", NULL };
	struct pl_run *run = &course->run;

	pl_ticks_init();
	options->command = command;
	options->frequency = 1000;
	options->no_gpu = true;
	REQUIRE(pl_event_list_parse("task-clock,context-switches,page-faults", &options->events) ==
		0);
	REQUIRE(pl_course_init(course, options, denial, epoll_create1(EPOLL_CLOEXEC)) == 0);
	pl_vec_free(&options->events);
	run->method = "fuzz";
	run->start_ns = 1;
	pl_unwinder_destroy(run->sampling->unwinder);
	REQUIRE(pl_unwinder_create(&run->sampling->unwinder, false) == 0);
}

void end_run(struct pl_course *course)
{
	pl_autoclose int epoll_fd = course->run.rings.epoll_fd;
	pl_autoprofile struct pl_profile *profile = NULL;

	REQUIRE(pl_course_stop(course) == 0);
	REQUIRE(pl_course_finish(course, &profile) == 0);
	REQUIRE(pl_report(profile, &(struct pl_query){ 0 },
			  &(struct pl_outlet){ nowhere(), &pl_text_format }) == 0);
	pl_course_free(course);
}

int do_nothing(struct pl_follower *follower)
{
	return 0;
}

void keep_follower(struct pl_follower *follower)
{
}
