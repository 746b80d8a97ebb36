#include "common/runtime/wait_names.h"

static const WaitRule RULES[] = {
	{ PURPOSE_MUTEX, "runtime.lock2", NULL },
	{ PURPOSE_IDLE,
	  "runtime.find[Rr]unnable runtime.stopm runtime.stoplockedm runtime.sysmon "
	  "runtime.templateThread",
	  NULL },
	{ 0 },
};

const WaitNames go_wait_names = {
	.rules = RULES,
	.helpers = "runtime. runtime/internal/ internal/ sync. syscall. time.Sleep net.(* "
		   "os.(*File) bufio. io.Read io.Copy io.copy",
	.background = "runtime.gcBgMarkWorker",
};
