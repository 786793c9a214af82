/* Forks while another thread's first launch has the agent register its exit handler. */
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "stand_in.h"

int __cxa_atexit(void (*handler)(void *), void *argument, void *library);

static char kernel;
static sem_t registering;
static __thread bool lingers;

/* atexit() calls this. */
int __cxa_atexit(void (*handler)(void *), void *argument, void *library)
{
	__typeof__(__cxa_atexit) *next = dlsym(RTLD_NEXT, "__cxa_atexit");

	if (lingers) {
		sem_post(&registering);
		usleep(50000);
	}
	return next(handler, argument, library);
}

static void launch(void)
{
	const struct hip_dim3 one = { 1, 1, 1 };

	hipLaunchKernel(&kernel, one, one, NULL, 1, NULL);
}

static void *launch_first(void *unused)
{
	lingers = true;
	launch();
	return NULL;
}

int main(void)
{
	pthread_t thread;

	alarm(20);
	__hipRegisterFunction(NULL, &kernel, NULL, "work", 0, NULL, NULL, NULL, NULL, NULL);
	sem_init(&registering, 0, 0);
	pthread_create(&thread, NULL, launch_first, NULL);
	sem_wait(&registering);
	if (fork() == 0) {
		launch();
		return 0;
	}
	wait(NULL);
	return pthread_join(thread, NULL);
}
