#include "common/runtime/wait_names.h"

static const WaitRule RULES[] = { { PURPOSE_MUTEX, "ethr_mutex_lock_wait__", NULL }, { 0 } };

const WaitNames beam_wait_names = {
	.rules = RULES,
	.helpers = "gen:do_call/ gen:call/ gen_server:call/ gen_statem:call GenServer.call/ "
		   "timer:sleep/ Process.sleep/",
};
