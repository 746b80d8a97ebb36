#include "common/stalls/purpose.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

/* Compilers inline different ones, so several stand for each way in. */
static const WaitRule KERNEL_RULES[] = {
	{ PURPOSE_UNSAMPLED, "\\[waits?too?short?to?sample]", NULL },
	{ PURPOSE_STOPPED, "do_signal_stop ptrace_stop* do_freezer_trap __refrigerator", NULL },
	{ PURPOSE_MUTEX,
	  "mutex_lock* __mutex_lock* rt_mutex_* down down_* rwsem_down_* __percpu_down_read "
	  "percpu_down_write futex_lock_pi *sys_flock fcntl_setlk locks_lock_inode_wait",
	  NULL },
	{ PURPOSE_DELAY, "kernel_clone msleep synchronize_*rcu* coredump_*", NULL },
	{ PURPOSE_DISK, "io_schedule* folio_wait_* do_io_getevents read_events", NULL },
	{ PURPOSE_IDLE, "*sys_accept* do_accept inet_csk_accept unix_accept", NULL },
	{ PURPOSE_EVENT, "eventfd_read timerfd_read* signalfd_read* inotify_read", NULL },
	{ PURPOSE_RAW_SEMAPHORE, "*sys_semop *semtimedop", NULL },
	{ PURPOSE_STREAM,
	  "*sys_read *sys_readv *sys_pread* vfs_read* *sys_write *sys_writev *sys_pwrite* "
	  "vfs_write* *sys_recv* sock_recvmsg *sys_send* *sock_sendmsg *sys_connect* *sys_splice "
	  "do_splice",
	  NULL },
	{ 0 },
};

/* C, C++, Rust, and programs whose own locks are well known. */
static const WaitRule NATIVE_RULES[] = {
	{ PURPOSE_MUTEX,
	  "*pthread_mutex_*lock* *pthread_rwlock_*rdlock* *pthread_rwlock_*wrlock* "
	  "__lll_*lock_wait* __cxa_guard_acquire g_mutex_lock* g_rec_mutex_lock "
	  "*absl*Mutex*LockSlow* *SpinLock*SlowLock* malloc_mutex_lock_slow je_malloc_mutex_lock*",
	  NULL },
	{ PURPOSE_MUTEX,
	  "*std*Mutex*lock_contended* *std*RwLock*_contended* *parking_lot*Raw*lock*_slow*", NULL },
	{ PURPOSE_MUTEX, "LockAcquire* ProcSleep LWLockAcquire* PGSemaphoreLock rb_mutex_lock",
	  NULL },
	{ PURPOSE_RAW_SEMAPHORE, "sem_*wait* __*sem_*wait*", NULL },
	{ PURPOSE_STREAM, "secure_read secure_write PQexec* PQgetResult", NULL },
	{ 0 },
};

static const WaitNames native_wait_names = {
	.rules = NATIVE_RULES,
	.helpers = "std:: __gthread __gnu_cxx:: core:: <std:: <&std:: parking_lot absl:: g_mutex_ "
		   "g_cond_",
	.helper_modules = "libstdc++ libc++ libgomp",
};

extern const WaitNames beam_wait_names, go_wait_names, jvm_wait_names, python_wait_names,
	v8_wait_names;

static const WaitNames *const NAMES[] = { &native_wait_names,
	                                  &beam_wait_names,
	                                  &go_wait_names,
	                                  &jvm_wait_names,
	                                  &python_wait_names,
	                                  &v8_wait_names,
	                                  NULL };

static bool matches_any(const char *globs, const char *text)
{
	g_autofree char *copy = g_strdup(globs);
	char *rest = copy;

	while (rest)
		if (fnmatch(strsep(&rest, " "), text, 0) == 0)
			return true;
	return false;
}

/* Whether a word of the list is in the text: at its start, or else anywhere. */
static bool has_any(const char *list, const char *text, bool is_at_start)
{
	for (size_t size; list && *list; list += size + !!list[size]) {
		size = strcspn(list, " ");
		if (is_at_start ? strncmp(text, list, size) == 0
		                : memmem(text, strlen(text), list, size) != NULL)
			return true;
	}
	return false;
}

static WaitPurpose apply_rules(const WaitRule *rule, const char *name, const char *file)
{
	while (rule->names && !((!rule->files || matches_any(rule->files, file)) &&
	                        matches_any(rule->names, name)))
		rule++;
	return rule->purpose;
}

WaitPurpose wait_purpose_of(const char *name, const char *file, bool is_kernel)
{
	WaitPurpose purpose = PURPOSE_UNTOLD;

	if (is_kernel)
		return apply_rules(KERNEL_RULES, name, file);
	for (const WaitNames *const *names = NAMES; *names && !purpose; names++)
		purpose = apply_rules((*names)->rules, name, file);
	return purpose;
}

bool kernel_function_polls(const char *name)
{
	return matches_any("*sys_epoll_*wait* do_epoll_*wait* *sys_poll *sys_ppoll *sys_*select* "
	                   "*sys_io_uring_enter",
	                   name);
}

bool function_works_in_background(const char *name)
{
	for (const WaitNames *const *names = NAMES; *names; names++)
		if (has_any((*names)->background, name, false))
			return true;
	return false;
}

bool function_helps_to_wait(const char *name, const char *file, const char *module)
{
	const char *slash = strrchr(file, '/');

	for (const WaitNames *const *names = NAMES; *names; names++)
		if (has_any((*names)->helpers, name, true) ||
		    (slash && has_any((*names)->helper_files, slash + 1, true)) ||
		    has_any((*names)->helper_modules, module, true))
			return true;
	return false;
}

/* A static program has only the names to tell by. */
bool function_is_of_c_library(const char *name, const char *module)
{
	return has_any("libc.so libc- libpthread librt ld-musl- [vdso] linux-vdso", module, true) ||
	       (*module && has_any("__ _IO_ pthread_ futex_ lll_ sem_ clock_nanosleep nanosleep "
	                           "usleep epoll_wait epoll_pwait",
	                           name, true));
}
