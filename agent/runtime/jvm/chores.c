#include "agent/runtime/jvm/chores.h"

#include "agent/runtime/jvm/frames.h"
#include "common/runtime/jvm/names.h"
#include "common/trace/special_frames.h"

/* How the JVM begins its threads' names. */
static const struct {
	const char *prefix;
	const char *mark;
} threads[] = {
	{ "C1 Compiler", COMPILER_FRAME_NAME },
	{ "C2 Compiler", COMPILER_FRAME_NAME },
	{ "GC Thread#", GC_FRAME_NAME },
	{ "GC task thread", GC_FRAME_NAME },
	{ "ParGC Thread#", GC_FRAME_NAME },
	{ "Gang worker#", GC_FRAME_NAME },
	{ "G1 ", GC_FRAME_NAME },
	{ "CMS ", GC_FRAME_NAME },
	{ "Shenandoah", GC_FRAME_NAME },
	{ "ZDirector", GC_FRAME_NAME },
	{ "ZDriver", GC_FRAME_NAME },
	{ "ZUn", GC_FRAME_NAME },
	{ "ZWorker", GC_FRAME_NAME },
	{ "XDirector", GC_FRAME_NAME },
	{ "XDriver", GC_FRAME_NAME },
	{ "XUn", GC_FRAME_NAME },
	{ "XWorker", GC_FRAME_NAME },
};

static const char *mark_of(const struct raw_sample *header)
{
	/* It has many duties, and is the serial collector's only thread. */
	if (!strncmp(header->thread_name, "VM Thread", TASK_NAME_SIZE))
		return header->runtime_facts & JVM_COLLECTING ? GC_FRAME_NAME : NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
		if (!strncmp(header->thread_name, threads[i].prefix, strlen(threads[i].prefix)))
			return threads[i].mark;
	return NULL;
}

void jvm_chores_mark(const JvmReader *reader, MixedStack *stack)
{
	const struct raw_sample *header = stack->raw->header;
	/* A thread that waits for work does none. */
	const char *mark = header->kind == RAW_BLOCKED ? NULL : mark_of(header);

	for (size_t i = stack->key_count; mark && i-- > 0;)
		if (stack->keys[i].module == reader->library->id) {
			mixed_stack_insert(stack, i + 1, jvm_frames_mark(reader, mark));
			return;
		}
}
