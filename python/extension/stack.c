#include "stack.h"

#include <pthread.h>

#include "compat.h"
#include "library.h"

#define NOWHERE SIZE_MAX

struct stack {
	entry_list open;   /* The outermost comes first. */
	struct flow *task; /* A strong reference to the running task's flow, or NULL. */
	/*
	 * The thread's context when `task` was found. An event loop runs each step of a task in
	 * that task's context, so the task is the same as long as these are. No state has the id 0.
	 */
	uint64_t state_id, context_version;
	unsigned long strays_seen; /* `nr_strays`, when the entries were last checked */
};

PyObject *stack_find_task;

static __thread struct stack own_stack;
static pthread_key_t cleanup_key;
static unsigned long nr_strays; /* Counts the stray exits of all scopes. */

/* The thread has left Python, so it cannot release the objects of regions that it left open. */
static void free_stack(void *data)
{
	struct stack *stack = data;

	free(stack->open.items);
	*stack = (struct stack){ 0 };
}

int stack_set_up(void)
{
	errno = pthread_key_create(&cleanup_key, free_stack);
	if (!errno)
		return 0;
	PyErr_SetFromErrno(PyExc_OSError);
	return -1;
}

static int reserve(entry_list *list, size_t more)
{
	if (list->items && list->count + more <= list->capacity)
		return 0;

	size_t capacity = 2 * (list->count + more);
	struct entry *items = reallocarray(list->items, capacity, sizeof(*items));

	if (!items) {
		PyErr_NoMemory();
		return -1;
	}
	list->items = items;
	list->capacity = capacity;
	return 0;
}

PL_INLINE int reserve_open(struct stack *stack, size_t more)
{
	if (likely(stack->open.count + more <= stack->open.capacity))
		return 0;
	pthread_setspecific(cleanup_key, stack);
	return reserve(&stack->open, more);
}

PL_INLINE size_t find_innermost(const struct stack *stack, const struct scope *scope)
{
	for (size_t index = stack->open.count; index--;)
		if (stack->open.items[index].scope == scope &&
		    !stack->open.items[index].ends_with_flow)
			return index;
	return NOWHERE;
}

/* Suspends all that is inside the entry at `index`, also the regions of C code, into `out`. */
static int lift_above(struct stack *stack, size_t index, entry_list *out)
{
	PL_TRY(reserve(out, stack->open.count - index + library.depth()));
	for (;;) {
		const struct entry *top = &stack->open.items[stack->open.count - 1];
		struct entry lifted = { .has_call = true };
		size_t depth = library.depth();

		if (depth <= top->depth) {
			if (stack->open.count == index + 1)
				return 0;
			lifted = *top;
			lifted.has_call &= depth == top->depth;
			stack->open.count--;
		}
		if (lifted.has_call)
			library.suspend(&lifted.call);
		out->items[out->count++] = lifted;
	}
}

/* Undoes lift_above(), on top of what is open now. The stack has room for the entries. */
static void put_back(struct stack *stack, entry_list *lifted)
{
	while (lifted->count) {
		struct entry entry = lifted->items[--lifted->count];

		if (entry.has_call)
			library.resume(&entry.call);
		if (!entry.scope)
			continue;
		entry.depth = library.depth();
		stack->open.items[stack->open.count++] = entry;
		if (READ_ONCE(entry.scope->stray_exits) > 0)
			stack->strays_seen = READ_ONCE(nr_strays) - 1;
	}
}

/* Takes over a reference to the scope. The stack has room for the entry. */
PL_INLINE void push(struct stack *stack, struct scope *scope)
{
	bool has_call = scope->name && library.begin(scope->name) == 0;

	stack->open.items[stack->open.count++] = (struct entry){ scope, library.depth(), has_call };
}

PL_INLINE void pop(struct stack *stack)
{
	struct entry *entry = &stack->open.items[--stack->open.count];

	if (likely(entry->has_call && library.depth() == entry->depth)) {
		if (likely(!entry->call.node)) {
			library.end(entry->scope->name);
		} else {
			library.suspend(&entry->call);
			library.finish(&entry->call);
		}
	}
	Py_DECREF(entry->scope);
}

static int resume_locked(struct stack *stack, struct flow *flow)
{
	PL_TRY(reserve_open(stack, 2 + flow->suspended.count));
	Py_INCREF(flow);
	push(stack, &flow->scope);
	if (flow->first) {
		push(stack, pl_steal(&flow->first));
		stack->open.items[stack->open.count - 1].ends_with_flow = true;
	}
	put_back(stack, &flow->suspended);
	return 0;
}

static int resume_flow(struct stack *stack, struct flow *flow)
{
	int err;

	Py_BEGIN_CRITICAL_SECTION(flow);
	err = resume_locked(stack, flow);
	Py_END_CRITICAL_SECTION();
	return err;
}

static int suspend_flow(struct stack *stack, size_t index)
{
	struct flow *flow = (struct flow *)stack->open.items[index].scope;
	int err;

	Py_BEGIN_CRITICAL_SECTION(flow);
	err = lift_above(stack, index, &flow->suspended);
	Py_END_CRITICAL_SECTION();
	if (!err)
		pop(stack);
	return err;
}

/* The regions inside it go on in its parent. */
static int end_below_others(struct stack *stack, size_t index)
{
	pl_autovec entry_list lifted = { 0 };

	PL_TRY(lift_above(stack, index, &lifted));
	pop(stack);
	put_back(stack, &lifted);
	return 0;
}

PL_INLINE int exit_at(struct stack *stack, size_t index)
{
	const struct entry *entry = &stack->open.items[index];

	if (!entry->scope->name)
		return suspend_flow(stack, index);
	if (unlikely(index + 1 < stack->open.count || library.depth() > entry->depth))
		return end_below_others(stack, index);
	pop(stack);
	return 0;
}

static bool claim_stray_exit(struct scope *scope)
{
	long count = READ_ONCE(scope->stray_exits);

	while (count > 0)
		if (__atomic_compare_exchange_n(&scope->stray_exits, &count, count - 1, true,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return true;
	return false;
}

static PL_NOINLINE int act_on_stray_exits(struct stack *stack)
{
	stack->strays_seen = __atomic_load_n(&nr_strays, __ATOMIC_ACQUIRE);
	for (size_t index = stack->open.count; index--;)
		if (!stack->open.items[index].ends_with_flow &&
		    claim_stray_exit(stack->open.items[index].scope))
			PL_TRY(exit_at(stack, index));
	return 0;
}

PL_INLINE int check_stray_exits(struct stack *stack)
{
	return likely(stack->strays_seen == READ_ONCE(nr_strays)) ? 0 : act_on_stray_exits(stack);
}

static int leave_task(struct stack *stack)
{
	size_t index = find_innermost(stack, &stack->task->scope);

	/*
	 * A task with no region from Python takes none of C code along. If its end is noticed late,
	 * those are not its own.
	 */
	if (index != NOWHERE && index + 1 == stack->open.count)
		pop(stack);
	else if (index != NOWHERE)
		PL_TRY(suspend_flow(stack, index));
	Py_CLEAR(stack->task);
	return 0;
}

static int switch_task(struct stack *stack, struct flow *task)
{
	if (task == stack->task)
		return 0;
	if (stack->task)
		PL_TRY(leave_task(stack));
	if (!task)
		return 0;
	PL_TRY(resume_flow(stack, task));
	Py_INCREF(task);
	stack->task = task;
	return 0;
}

int stack_switch_task(struct flow *task)
{
	struct stack *stack = &own_stack;

	stack->state_id = 0;
	PL_TRY(switch_task(stack, task));
	return check_stray_exits(stack);
}

/* Generators are still closed while the interpreter shuts down, when modules may be gone. */
static PL_NOINLINE int follow_task(struct stack *stack, const PyThreadState *state)
{
	if (!stack_find_task || !Py_IsInitialized())
		return 0;

	PyObject *task = PyObject_CallNoArgs(stack_find_task);

	if (!task)
		return -1;

	int err = switch_task(stack, task == Py_None ? NULL : (struct flow *)task);

	Py_DECREF(task);
	stack->state_id = err ? 0 : state->id;
	stack->context_version = state->context_ver;
	return err;
}

/* Every mark starts with this. */
PL_INLINE int catch_up(struct stack *stack)
{
	const PyThreadState *state = PyThreadState_Get();

	if (unlikely(state->context_ver != stack->context_version || state->id != stack->state_id))
		PL_TRY(follow_task(stack, state));
	return check_stray_exits(stack);
}

/* Each use of a thread-local variable in a loaded module is a call, unless its address is kept. */
PL_INLINE struct stack *get_stack(void)
{
	struct stack *stack = &own_stack;

	__asm__("" : "+r"(stack));
	return stack;
}

int stack_enter(struct scope *scope)
{
	struct stack *stack = get_stack();

	PL_TRY(catch_up(stack));
	if (!scope->name)
		return resume_flow(stack, (struct flow *)scope);
	PL_TRY(reserve_open(stack, 1));
	Py_INCREF(scope);
	push(stack, scope);
	return 0;
}

int stack_exit(struct scope *scope)
{
	struct stack *stack = get_stack();
	/* The scope is left even if this fails, as it does when KeyboardInterrupt strikes in it. */
	int err = catch_up(stack);
	size_t index = find_innermost(stack, scope);

	if (likely(index != NOWHERE))
		return exit_at(stack, index) ?: err;
	__atomic_fetch_add(&scope->stray_exits, 1, __ATOMIC_RELAXED);
	__atomic_fetch_add(&nr_strays, 1, __ATOMIC_RELEASE);
	return err;
}

void stack_drop_suspended(struct flow *flow, bool finished)
{
	pl_vec_for_each(entry, &flow->suspended) {
		if (finished && entry->has_call)
			library.finish(&entry->call);
		if (!entry->scope)
			continue;
		/* The exit of this entry is a stray one, whether it has come or not. */
		if (!entry->ends_with_flow)
			__atomic_fetch_sub(&entry->scope->stray_exits, 1, __ATOMIC_RELAXED);
		Py_DECREF(entry->scope);
	}
	pl_vec_free(&flow->suspended);
}
