#include <pthread.h>

#include "gpu/launches.h"
#include "gpu_work.h"
#include "work.h"

static void *note(void *data)
{
	struct pl_dispatch *launch = data;

	launch->start_ns = launch->site.time_ns;
	launch->end_ns += launch->start_ns;
	launch->device = pl_launch_text("planted");
	pl_launch_end(pl_launch_begin(launch), PL_DISPATCH_TIMED);
	return NULL;
}

uint64_t run_kernel(const char *name, unsigned int steps)
{
	PL_KEEP_ERRNO;

	errno = EDOM;
	note(&(struct pl_dispatch){
		.site = pl_launch_site(), .name = pl_launch_text(name), .end_ns = steps });
	CHECK(errno == EDOM);
	return steps;
}

/* Another thread notes it, as the CUDA agent does with the work of a graph. */
uint64_t upload(void)
{
	struct pl_dispatch copy = { .kind = PL_WORK_TO_DEVICE,
				    .site = pl_launch_site(),
				    .end_ns = 777 };
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, note, &copy) == 0 && pthread_join(thread, NULL) == 0);
	return 777;
}
