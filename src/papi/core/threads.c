#include "papi/core/threads.h"

#include "base/fork.h"
#include "base/vec.h"
#include "papi/core/eventset.h"
#include "papi/hl/implicit.h"

struct thread {
	pthread_t thread;
	unsigned long id;
	void *specific[PAPI_NUM_TLS];
};

static unsigned long (*identify)(void);

/* Under PL_LOCK_PAPI. */
static PL_VEC(struct thread) threads;
static unsigned int generation;

static pthread_key_t exit_key;
static bool have_exit_key;
static pthread_mutex_t user_locks[PAPI_NUM_LOCK] = { PTHREAD_MUTEX_INITIALIZER,
						     PTHREAD_MUTEX_INITIALIZER };

/* Gives the calling thread's entry, or NULL. In a forked child it first drops all others. */
static struct thread *find_self(void)
{
	struct thread *self = NULL;

	pl_vec_for_each(thread, &threads)
		if (pthread_equal(thread->thread, pthread_self()))
			self = thread;
	if (generation != pl_generation()) {
		generation = pl_generation();
		threads.count = self != NULL;
		if (self) {
			threads.items[0] = *self;
			self = threads.items;
		}
	}
	return self;
}

static bool remove_self(void)
{
	PL_GUARD(PL_LOCK_PAPI);
	struct thread *self = find_self();

	if (self)
		*self = threads.items[--threads.count];
	return self;
}

static void on_thread_exit(void *unused)
{
	remove_self();
}

static void free_user_locks(void)
{
	for (int i = 0; i < PAPI_NUM_LOCK; i++)
		pthread_mutex_init(&user_locks[i], NULL);
}

__attribute__((constructor)) static void watch_threads(void)
{
	have_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
	pthread_atfork(NULL, NULL, free_user_locks);
}

int pl_papi_register(void)
{
	unsigned long (*function)(void) = READ_ONCE(identify);
	unsigned long id = function ? function() : (unsigned long)gettid();
	PL_GUARD(PL_LOCK_PAPI);
	struct thread *self = find_self();

	if (self) {
		self->id = id;
		return PAPI_OK;
	}
	if (!have_exit_key || pthread_setspecific(exit_key, &threads) != 0 ||
	    pl_vec_push(&threads, (struct thread){ pthread_self(), id }) != 0)
		return PAPI_ENOMEM;
	return PAPI_OK;
}

void pl_papi_forget_threads(void)
{
	PL_GUARD(PL_LOCK_PAPI);

	PUBLISH(identify, NULL);
	pl_vec_free(&threads);
}

bool pl_papi_names_threads(void)
{
	return READ_ONCE(identify);
}

int PAPI_thread_init(unsigned long (*function)(void))
{
	if (!pl_papi_ready())
		return pl_papi_error(PAPI_ENOINIT);
	PUBLISH(identify, function);
	return pl_papi_error(pl_papi_register());
}

/* Overflow handlers call this. */
unsigned long PAPI_thread_id(void)
{
	unsigned long (*function)(void) = READ_ONCE(identify);

	return function ? function() : (unsigned long)PAPI_EMISC;
}

int PAPI_register_thread(void)
{
	return pl_papi_error(pl_papi_ready() ? pl_papi_register() : PAPI_ENOINIT);
}

/* The set that the program has left running must not keep the thread from starting another. */
int PAPI_unregister_thread(void)
{
	const struct pl_papi_set *set = pl_papi_running_set();

	if (set && !pl_implicit_holds(set->handle))
		PAPI_stop(set->handle, NULL);
	return remove_self() ? PAPI_OK : pl_papi_error(PAPI_EMISC);
}

/* Lists the threads' ids and their pointers for a tag. With neither array it only counts them. */
static void list(int tag, unsigned long *ids, void **data, int *count)
{
	PL_GUARD(PL_LOCK_PAPI);

	find_self();
	*count = (int)(ids || data ? pl_min((size_t)*count, threads.count) : threads.count);
	for (int i = 0; i < *count; i++) {
		if (ids)
			ids[i] = threads.items[i].id;
		if (data)
			data[i] = threads.items[i].specific[tag];
	}
}

int PAPI_list_threads(unsigned long *ids, int *count)
{
	if (!count || (ids && *count <= 0))
		return pl_papi_error(PAPI_EINVAL);
	list(0, ids, NULL, count);
	return PAPI_OK;
}

static int check_tag(int tag)
{
	if (!pl_papi_ready())
		return PAPI_ENOINIT;
	return tag < 0 || tag >= PAPI_NUM_TLS ? PAPI_EINVAL : PAPI_OK;
}

static int exchange_specific(int tag, void **value, bool store)
{
	int err = pl_papi_register();
	PL_GUARD(PL_LOCK_PAPI);
	struct thread *self = find_self();

	if (!self)
		return err ? err : PAPI_ENOINIT;
	if (store)
		self->specific[tag] = *value;
	*value = self->specific[tag];
	return PAPI_OK;
}

int PAPI_set_thr_specific(int tag, void *value)
{
	return pl_papi_error(check_tag(tag) ?: exchange_specific(tag, &value, true));
}

int PAPI_get_thr_specific(int tag, void **value)
{
	PL_TRY(pl_papi_error(value ? check_tag(tag & ~PAPI_TLS_ALL_THREADS) : PAPI_EINVAL));
	if (!(tag & PAPI_TLS_ALL_THREADS))
		return pl_papi_error(exchange_specific(tag, value, false));

	PAPI_all_thr_spec_t *all = (PAPI_all_thr_spec_t *)value;

	if ((all->id || all->data) && all->num < 0)
		return pl_papi_error(PAPI_EINVAL);
	list(tag & ~PAPI_TLS_ALL_THREADS, all->id, all->data, &all->num);
	return PAPI_OK;
}

static int use_lock(int (*operation)(pthread_mutex_t *), int lock)
{
	if (lock < 0 || lock >= PAPI_NUM_LOCK)
		return pl_papi_error(PAPI_EINVAL);
	operation(&user_locks[lock]);
	return PAPI_OK;
}

int PAPI_lock(int lock)
{
	return use_lock(pthread_mutex_lock, lock);
}

int PAPI_unlock(int lock)
{
	return use_lock(pthread_mutex_unlock, lock);
}
