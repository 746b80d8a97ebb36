#include "converter/transform/wait_frames.h"

#include <string.h>

#include "converter/profile/rewrite.h"
#include "converter/profile/wait_state.h"

/* How far a frame is from the program's own code. */
typedef enum { LAYER_PROGRAM, LAYER_RUNTIME, LAYER_C_LIBRARY, LAYER_KERNEL } Layer;

/* The beginnings of names. */
static const char *const C_MODULES[] = { "libc.so",  "libc-",  "libpthread", "librt",
	                                 "ld-musl-", "[vdso]", "linux-vdso", NULL };
static const char *const RUNTIME_MODULES[] = { "libstdc++", "libc++",    "libjvm.so", "libjava.so",
	                                       "libnio.so", "libnet.so", "libgomp",   NULL };
static const char *const RUNTIME_FUNCTIONS[] = {
	"std::",
	"__gthread",
	"__gnu_cxx::",
	"core::",
	"<std::",
	"<&std::",
	"parking_lot",
	"absl::",
	"g_mutex_",
	"g_cond_",
	"uv_cond_",
	"uv_mutex_",
	"uv_sem_",
	"runtime.",
	"runtime/internal/",
	"internal/",
	"sync.",
	"syscall.",
	"time.Sleep",
	"net.(*",
	"os.(*File)",
	"bufio.",
	"io.Read",
	"io.Copy",
	"io.copy",
	"java.util.concurrent.locks.",
	"java.util.concurrent.ForkJoinPool.managedBlock",
	"java.util.concurrent.ForkJoinPool.unmanagedBlock",
	"java.util.concurrent.ArrayBlockingQueue.",
	"java.util.concurrent.LinkedBlockingQueue.",
	"java.util.concurrent.CountDownLatch.",
	"java.util.concurrent.Semaphore.",
	"java.lang.Object.wait",
	"java.lang.Thread.sleep",
	"java.lang.Thread.join",
	"jdk.internal.",
	"sun.misc.Unsafe.",
	"sun.nio.",
	"gen:do_call/",
	"gen:call/",
	"gen_server:call/",
	"timer:sleep/",
	NULL,
};
/* For a program that has the C library inside. */
static const char *const C_FUNCTIONS[] = {
	"__",        "_IO_",   "pthread_",   "futex_",      "lll_", "sem_", "clock_nanosleep",
	"nanosleep", "usleep", "epoll_wait", "epoll_pwait", NULL,
};
static const char *const RUNTIME_FILES[] = { "threading.py", "queue.py", "selectors.py",
	                                     "socket.py",    "ssl.py",   NULL };

static bool begins_with_any(const char *text, const char *const *beginnings)
{
	for (; *beginnings; beginnings++)
		if (g_str_has_prefix(text, *beginnings))
			return true;
	return false;
}

static Layer layer_of(const Profile *profile, StackId stack)
{
	Frame frame = profile_frame(profile, profile_stack(profile, stack).frame);
	Function function = profile_function(profile, frame.function);
	const char *name = profile_string(profile, function.name);
	const char *module = profile_module_name(profile, function.module);
	const char *file = strrchr(profile_string(profile, function.file), '/');

	if (frame.kind == FRAME_KERNEL || g_str_equal(name, BLOCKED_FRAME_NAME) ||
	    g_str_equal(name, RUNNABLE_FRAME_NAME))
		return LAYER_KERNEL;
	if (begins_with_any(name, RUNTIME_FUNCTIONS) ||
	    (file && g_strv_contains(RUNTIME_FILES, file + 1)))
		return LAYER_RUNTIME;
	if (frame.kind != FRAME_NATIVE)
		return LAYER_PROGRAM;
	if (begins_with_any(module, RUNTIME_MODULES))
		return LAYER_RUNTIME;
	return begins_with_any(module, C_MODULES) || begins_with_any(name, C_FUNCTIONS)
	               ? LAYER_C_LIBRARY
	               : LAYER_PROGRAM;
}

StackId wait_frames_cut_stack(const Profile *profile, StackId stack, bool is_blocked)
{
	Layer wanted = is_blocked ? LAYER_PROGRAM : LAYER_C_LIBRARY, best = LAYER_KERNEL;

	/* The innermost frame of the nearest layer that it has. */
	for (StackId at = stack; at && best > wanted; at = profile_stack(profile, at).parent) {
		Frame frame = profile_frame(profile, profile_stack(profile, at).frame);
		Layer layer = layer_of(profile, at);

		/* A mark such as [truncated] is no caller. */
		if (frame.kind == FRAME_SYNTHETIC && layer != LAYER_KERNEL)
			return best == LAYER_KERNEL ? at : stack;
		if (layer < best) {
			best = layer;
			stack = at;
		}
	}
	return stack;
}

static bool cut_sample(Profile *profile, Sample *sample, G_GNUC_UNUSED void *context)
{
	WaitState state = wait_state_of(profile, sample->labels);

	if (state != STATE_RUNNING)
		sample->stack =
			wait_frames_cut_stack(profile, sample->stack, wait_state_is_blocked(state));
	return true;
}

void wait_frames_cut(Profile *profile)
{
	if (g_hash_table_contains(profile->string_ids, STATE_LABEL))
		profile_rewrite_samples(profile, cut_sample, NULL);
}
