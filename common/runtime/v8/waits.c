#include "common/runtime/wait_names.h"

static const WaitRule RULES[] = {
	{ PURPOSE_EVENT, "uv_sem_wait", NULL },
	{ PURPOSE_IDLE, "(idle)", NULL }, /* in V8's own profiles */
	{ 0 },
};

const WaitNames v8_wait_names = {
	.rules = RULES,
	.helpers = "uv_cond_ uv_mutex_ uv_sem_",
	.background = "PlatformWorkerThread",
};
