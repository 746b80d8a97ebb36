/*
 * Nothing tells of a rename, so a thread's name is read again from time to time while it has
 * samples. The agent reads later than the kernel samples, and a sample takes the name that was read
 * nearest to its time. The names are kept with the runtimes' code, and so under that cap.
 */
#include "agent/runtime/python/thread_names.h"

#include "agent/runtime/python/interpreter.h"
#include "agent/runtime/python/threading.h"
#include "common/base/clock.h"

#define FIRST_RETRY_NS (NS_PER_MS / 4) /* a thread that is starting has no name yet */
#define REST_NS (200 * NS_PER_MS)
#define REST_PER_THREAD_NS (20 * NS_PER_MS) /* so a process costs at most 50 looks a second */
#define MAX_REST_NS (60 * NS_PER_SECOND)

/* In place of an address, in a CodeKey. No code object is there. */
enum { KEY_OF_PROCESS, KEY_OF_THREAD };

typedef struct {
	char *name; /* or NULL */
	char *former_name;
	int64_t renamed_ns;
	int64_t read_ns;
	int64_t rest_ns;
	uint64_t ident;
} ThreadName;

static void thread_name_free(void *pointer)
{
	ThreadName *thread = pointer;

	g_free(thread->name);
	g_free(thread->former_name);
	g_free(thread);
}

static void *kept_state(RuntimeFunctions *functions, CodeKey key, size_t size,
                        GDestroyNotify free_state)
{
	void *state = runtime_functions_find_code(functions, &key);

	if (!state) {
		state = g_malloc0(size);
		runtime_functions_keep_code(functions, &key, state, size, free_state);
	}
	return state;
}

/* NULL if there is no telling. */
static char *read_name(const MixedStack *stack, PythonThreading *threading, const ThreadName *known)
{
	PythonInterpreter interpreter = python_interpreter_find(&stack->process->space);
	pid_t tid = (pid_t)stack->raw->header->tid;
	ProcessMemory memory = process_memory_of(tid);
	PythonReader reader = { &memory, &interpreter.layout };
	g_autofree char *name = python_threading_read_name(threading, &reader, known->ident);

	/* The process runs on, and may have freed the string. */
	if (name && g_strcmp0(name, known->name) != 0) {
		g_autofree char *again =
			python_threading_read_name(threading, &reader, known->ident);

		if (g_strcmp0(name, again) != 0)
			return NULL;
	}
	/* If the thread has ended, another may have its `ident` by now. */
	if (memory.thread != tid || memory.is_denied)
		return NULL;
	/* It gets this name when `threading` is imported. */
	if (!name && !known->name && tid == stack->process->pid)
		return g_strdup("MainThread");
	return g_steal_pointer(&name);
}

/* Takes over `name`. */
static ThreadName *keep_new_name(RuntimeFunctions *functions, const CodeKey *key, ThreadName *old,
                                 char *name, int64_t now_ns)
{
	ThreadName *thread = g_memdup2(old, sizeof *old);

	thread->former_name = g_steal_pointer(&old->name);
	thread->name = name;
	thread->renamed_ns = thread->former_name ? (thread->read_ns + now_ns) / 2 : INT64_MIN;
	runtime_functions_keep_code(functions, key, thread, sizeof *thread + strlen(name),
	                            thread_name_free);
	return thread;
}

static ThreadName *look_again(const MixedStack *stack, RuntimeFunctions *functions,
                              const CodeKey *key, ThreadName *thread)
{
	PythonThreading *threading =
		kept_state(functions, mixed_stack_code_key(stack, KEY_OF_PROCESS, 0),
	                   sizeof *threading, g_free);
	g_autofree char *name = read_name(stack, threading, thread);
	int64_t now_ns = monotonic_ns();
	int64_t rest_ns = MAX(
		REST_NS, (int64_t)MIN(threading->thread_count, MAX_REST_NS / REST_PER_THREAD_NS) *
				 REST_PER_THREAD_NS);

	if (name && g_strcmp0(name, thread->name) != 0)
		thread = keep_new_name(functions, key, thread, g_steal_pointer(&name), now_ns);
	thread->read_ns = now_ns;
	thread->rest_ns =
		thread->name ? rest_ns : CLAMP(2 * thread->rest_ns, FIRST_RETRY_NS, rest_ns);
	return thread;
}

void python_thread_name(MixedStack *stack, RuntimeFunctions *functions, uint64_t ident)
{
	const struct raw_sample *header = stack->raw->header;
	CodeKey key = mixed_stack_code_key(stack, KEY_OF_THREAD,
	                                   mix_hash(ident, (uint64_t)header->tid << 32));
	ThreadName *thread = kept_state(functions, key, sizeof *thread, thread_name_free);
	int64_t time_ns = (int64_t)header->time_ns;

	thread->ident = ident;
	if (!thread->read_ns ||
	    (time_ns > thread->read_ns && monotonic_ns() >= thread->read_ns + thread->rest_ns))
		thread = look_again(stack, functions, &key, thread);
	const char *name = time_ns < thread->renamed_ns ? thread->former_name : thread->name;

	if (name && *name)
		stack->thread_name = name;
}
