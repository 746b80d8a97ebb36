#include "common/stalls/purpose.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

/* The first row that fits decides. Globs are parted by spaces, and fit mangled names too. */
typedef struct {
	WaitPurpose purpose;
	const char *names;
	const char *files; /* NULL for any */
} Rule;

/* Compilers inline different ones, so several stand for each way in. */
static const Rule KERNEL_RULES[] = {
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
	  "vfs_write* "
	  "*sys_recv* sock_recvmsg *sys_send* *sock_sendmsg *sys_connect* *sys_splice do_splice",
	  NULL },
};

static const Rule USER_RULES[] = {
	{ PURPOSE_UNSAMPLED, "\\[waits?too?short?to?sample]", NULL },

	/* C and C++ */
	{ PURPOSE_MUTEX,
	  "*pthread_mutex_*lock* *pthread_rwlock_*rdlock* *pthread_rwlock_*wrlock* "
	  "__lll_*lock_wait* __cxa_guard_acquire g_mutex_lock* g_rec_mutex_lock "
	  "*absl*Mutex*LockSlow* *SpinLock*SlowLock* malloc_mutex_lock_slow je_malloc_mutex_lock*",
	  NULL },
	{ PURPOSE_RAW_SEMAPHORE, "sem_*wait* __*sem_*wait*", NULL },
	{ PURPOSE_MUTEX, "LockAcquire* ProcSleep LWLockAcquire* PGSemaphoreLock", NULL },
	{ PURPOSE_STREAM, "secure_read secure_write PQexec* PQgetResult curl_easy_perform", NULL },

	/* Rust */
	{ PURPOSE_MUTEX,
	  "*std*Mutex*lock_contended* *std*RwLock*_contended* *parking_lot*Raw*lock*_slow*", NULL },

	/* Python, whose locks are semaphores, and whose conditions are made of locks */
	{ PURPOSE_MUTEX, "\\[waiting?for?the?GIL] take_gil* drop_gil*", NULL },
	{ PURPOSE_SEMAPHORE, "Semaphore.acquire", "*threading.py" },
	{ PURPOSE_EVENT, "*wait *join *_wait_for_tstate_lock *shutdown", "*threading.py" },
	{ PURPOSE_STREAM, "*read* *send* *recv* *handshake create_connection",
	  "*/socket.py */ssl.py" },

	/* Java */
	{ PURPOSE_MUTEX,
	  "*ObjectMonitor*enter* *ObjectMonitor*EnterI* *ObjectMonitor*ReenterI* "
	  "*complete_monitor_locking* *monitorenter* java.util.concurrent.locks.*Lock.lock* "
	  "java.util.concurrent.locks.*Lock.tryLock java.util.concurrent.locks.StampedLock.*Lock*",
	  NULL },
	{ PURPOSE_EVENT, "*PosixSemaphore*wait*", NULL },
	{ PURPOSE_SEMAPHORE, "java.util.concurrent.Semaphore.*cquire*", NULL },
	{ PURPOSE_IDLE,
	  "java.util.concurrent.ThreadPoolExecutor.getTask "
	  "java.util.concurrent.ForkJoinPool.awaitWork *WorkerThread*run* *GangWorker*loop*",
	  NULL },
	{ PURPOSE_STREAM,
	  "sun.nio.ch.NioSocketImpl.read sun.nio.ch.NioSocketImpl.write "
	  "sun.nio.ch.NioSocketImpl.connect java.net.SocketInputStream.read",
	  NULL },

	/* Go, Erlang, Node and Ruby */
	{ PURPOSE_MUTEX, "runtime.lock2 ethr_mutex_lock_wait__ rb_mutex_lock", NULL },
	{ PURPOSE_IDLE,
	  "runtime.find[Rr]unnable runtime.stopm runtime.stoplockedm runtime.sysmon "
	  "runtime.templateThread",
	  NULL },
	{ PURPOSE_EVENT, "uv_sem_wait", NULL },
};

static bool matches_any(const char *globs, const char *text)
{
	g_autofree char *copy = g_strdup(globs);
	char *rest = copy;

	while (rest)
		if (fnmatch(strsep(&rest, " "), text, 0) == 0)
			return true;
	return false;
}

WaitPurpose wait_purpose_of(const char *name, const char *file, bool is_kernel)
{
	const Rule *rules = is_kernel ? KERNEL_RULES : USER_RULES;
	size_t count = is_kernel ? G_N_ELEMENTS(KERNEL_RULES) : G_N_ELEMENTS(USER_RULES);

	for (size_t i = 0; i < count; i++)
		if ((!rules[i].files || matches_any(rules[i].files, file)) &&
		    matches_any(rules[i].names, name))
			return rules[i].purpose;
	return PURPOSE_UNTOLD;
}

bool kernel_function_polls(const char *name)
{
	return matches_any("*sys_epoll_*wait* do_epoll_*wait* *sys_poll *sys_ppoll *sys_*select* "
	                   "*sys_io_uring_enter",
	                   name);
}

bool function_works_in_background(const char *name)
{
	static const char *const PARTS[] = { "[compiler]", "PlatformWorkerThread",
		                             "ConcurrentGCThread", "runtime.gcBgMarkWorker" };

	for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++)
		if (strstr(name, PARTS[i]))
			return true;
	return false;
}
