#include "common/runtime/wait_names.h"

/* Its locks are semaphores, and its conditions are made of locks. */
static const WaitRule RULES[] = {
	{ PURPOSE_MUTEX, "\\[waiting?for?the?GIL] take_gil* drop_gil*", NULL },
	{ PURPOSE_SEMAPHORE, "Semaphore.acquire", "*/threading.py" },
	{ PURPOSE_EVENT, "*wait *join *_wait_for_tstate_lock *shutdown", "*/threading.py" },
	{ PURPOSE_STREAM, "*read* *send* *recv* *handshake create_connection",
	  "*/socket.py */ssl.py" },
	{ 0 },
};

const WaitNames python_wait_names = {
	.rules = RULES,
	.helper_files = "threading.py queue.py selectors.py socket.py ssl.py",
};
