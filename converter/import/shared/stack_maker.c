#include "converter/import/shared/stack_maker.h"

static StackId descend(StackMaker *maker, size_t depth, StackId parent, FrameId frame)
{
	if (depth >= maker->last_count || maker->last[depth].frame != frame) {
		maker->last[depth].frame = frame;
		maker->last[depth].stack = profile_add_stack(maker->profile, parent, frame);
		maker->last_count = depth + 1;
	}
	return maker->last[depth].stack;
}

StackId stack_maker_finish(StackMaker *maker)
{
	StackId stack = 0;
	size_t depth = 0;

	if (maker->is_truncated) {
		if (!maker->truncated_frame)
			maker->truncated_frame =
				profile_add_synthetic_frame(maker->profile, TRUNCATED_FRAME_NAME);
		stack = descend(maker, depth++, stack, maker->truncated_frame);
	}
	while (maker->count)
		stack = descend(maker, depth++, stack, maker->frames[--maker->count]);
	maker->is_truncated = false;
	return stack;
}
