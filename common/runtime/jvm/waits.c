#include "common/runtime/wait_names.h"

#define CONCURRENT "java.util.concurrent."

static const WaitRule RULES[] = {
	{ PURPOSE_MUTEX,
	  "*ObjectMonitor*enter* *ObjectMonitor*EnterI* *complete_monitor_locking* *monitorenter*",
	  NULL },
	{ PURPOSE_MUTEX, CONCURRENT "locks.*Lock.lock* " CONCURRENT "locks.*Lock.tryLock", NULL },
	{ PURPOSE_MUTEX, CONCURRENT "locks.StampedLock.*Lock*", NULL },
	{ PURPOSE_SEMAPHORE, CONCURRENT "Semaphore.*cquire*", NULL },
	{ PURPOSE_EVENT, "*PosixSemaphore*wait*", NULL },
	{ PURPOSE_IDLE,
	  CONCURRENT "ThreadPoolExecutor.getTask " CONCURRENT "ForkJoinPool.awaitWork", NULL },
	{ PURPOSE_STREAM,
	  "sun.nio.ch.NioSocketImpl.read sun.nio.ch.NioSocketImpl.write "
	  "sun.nio.ch.NioSocketImpl.connect java.net.SocketInputStream.read",
	  NULL },
	{ 0 },
};

const WaitNames jvm_wait_names = {
	.rules = RULES,
	.helpers =
		"java.util.concurrent.locks. java.util.concurrent.Semaphore. "
		"java.util.concurrent.ForkJoinPool.managedBlock "
		"java.util.concurrent.ForkJoinPool.unmanagedBlock "
		"java.util.concurrent.ArrayBlockingQueue. "
		"java.util.concurrent.LinkedBlockingQueue. "
		"java.util.concurrent.CountDownLatch. java.lang.Object.wait java.lang.Thread.sleep "
		"java.lang.Thread.join java.net.Socket$ _complete_monitor_locking monitorenter "
		"jdk.internal. sun.misc.Unsafe. sun.nio.",
	.helper_modules = "libjvm.so libjava.so libnio.so libnet.so",
	.background = "[compiler] ConcurrentGCThread",
};
