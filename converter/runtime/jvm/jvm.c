#include "common/trace/special_frames.h"
#include "converter/runtime/runtime.h"

/* Where a Java thread has the collector run, and waits for it. */
static const Chore chores[] = {
	{ "JVM_GC", CHORE_GC, GC_FRAME_NAME },
	{ "ZPageAllocator::alloc_page_stall", CHORE_GC, GC_FRAME_NAME },
	{ "MemAllocator::allocate", CHORE_LOCK, GC_FRAME_NAME },
	{ "ParallelScavengeHeap::mem_allocate", CHORE_LOCK, GC_FRAME_NAME }, /* JDK 8 */
	{ 0 },
};

const KnownRuntime known_jvm = {
	.name = "Java",
	.what = "Java whose methods were not recorded",
	.cure = "record HotSpot of JDK 8 to 25 with the agent, as root; "
		"a new process has them after its first samples",
	.compiles = true,
	.files = { "java", "libjvm.so" },
	.chores = chores,
	.source_suffixes = { "java", "kt", "kts", "scala", "groovy", "clj", "cljc" },
};
