/*
 * The invariant: all paths from one instruction agree on its frame, so the first sure sign decides.
 */
#include "common/unwind/look_ahead.h"

enum { MAX_PATHS = 16, PATH_SIZE = 256 };

typedef struct {
	uint64_t starts[MAX_PATHS];
	size_t count;
} Paths;

static void add_path(Paths *paths, uint64_t start)
{
	for (size_t i = 0; i < paths->count; i++)
		if (paths->starts[i] == start)
			return;
	if (paths->count < MAX_PATHS)
		paths->starts[paths->count++] = start;
}

/* Gives the step that ends the path. */
static CodeStep follow(const Arch *arch, const ElfImage *image, uint64_t start, Paths *paths)
{
	uint8_t bytes[PATH_SIZE + MAX_STEP_SIZE];
	Cursor code = cursor_over(bytes, elf_image_read_loaded(image, start, bytes, sizeof bytes));

	while (code.position < PATH_SIZE) {
		CodeStep step = arch->decode(code, start + code.position);

		if (step.kind == STEP_BRANCH || step.kind == STEP_JUMP)
			add_path(paths, step.target);
		if (step.sign != FRAME_UNTOLD || step.kind == STEP_JUMP || step.kind == STEP_AWAY ||
		    step.kind == STEP_INVALID)
			return step;
		cursor_bytes(&code, step.size);
	}
	add_path(paths, start + code.position);
	return (CodeStep){ .kind = STEP_JUMP };
}

FrameSign look_ahead_for_frame(const Arch *arch, const ElfImage *image, uint64_t address)
{
	Paths paths = { { address }, 1 };
	bool is_doubtful = false;

	for (size_t i = 0; i < paths.count; i++) {
		CodeStep last = follow(arch, image, paths.starts[i], &paths);

		/* A jump may have been a tail call, to a function of any kind. */
		if (last.sign == FRAME_PRESENT || (last.sign == FRAME_PRESENT_IF_KEPT && i == 0))
			return FRAME_PRESENT;
		/* A branch that is never taken may lead into the next function. */
		if (last.sign == FRAME_ABSENT && !is_doubtful)
			return FRAME_ABSENT;
		is_doubtful |= last.kind != STEP_JUMP;
	}
	return FRAME_UNTOLD;
}
