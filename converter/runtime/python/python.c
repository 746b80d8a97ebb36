#include "common/runtime/python/frames.h"
#include "common/trace/special_frames.h"
#include "converter/runtime/runtime.h"

static const Chore chores[] = {
	{ "gc_collect_main", CHORE_GC, GC_FRAME_NAME },
	{ "_PyGC_Collect", CHORE_GC, GC_FRAME_NAME },
	{ "take_gil", CHORE_LOCK, GIL_FRAME_NAME },
	{ "drop_gil", CHORE_LOCK, GIL_FRAME_NAME },
	{ 0 },
};

const KnownRuntime known_python = {
	.name = "Python",
	.what = "Python whose frames were not recorded",
	.cure = "record CPython 3.9 or later with the agent, as root; "
		"a new process has them after its first samples",
	.interprets = true,
	.functions = { "_PyEval_EvalFrameDefault" },
	.chores = chores,
	.allocators = "_?Py(Mem|Object)_(Raw)?(Malloc|Calloc|Realloc)",
	.source_suffixes = { "py", "pyw" },
	.starts_at_name = true,
};
