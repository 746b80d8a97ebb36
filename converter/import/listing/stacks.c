#include "converter/import/listing/stacks.h"

#include <inttypes.h>

#include "converter/import/listing/line.h"
#include "converter/import/shared/jit_frames.h"
#include "converter/import/shared/text_cache.h"

/* The kernel walks no further, unless perf_event_max_stack was raised. */
enum { USUAL_DEPTH_LIMIT = 127 };

/* What a line turned out to be. */
typedef struct {
	bool is_parsed;
	bool is_kernel;
	bool is_missed;
	bool is_tracing;
	bool is_preempting;
	bool is_waking;
	FrameId frames[2]; /* as the program's and as the kernel's; 0 until needed */
} Known;

typedef struct {
	size_t start; /* in `text` */
	size_t size;
	Known known;
} Listed;

struct ListedStack {
	TextCache *known;
	GString *text;
	GArray *lines; /* of Listed */
	guint first;
	guint kernel_count;
	StackMaker maker;
};

ListedStack *listed_stack_new(Profile *profile)
{
	ListedStack *stack = g_new0(ListedStack, 1);

	stack->known = text_cache_new(sizeof(Known));
	stack->text = g_string_new(NULL);
	stack->lines = g_array_new(FALSE, FALSE, sizeof(Listed));
	stack->maker.profile = profile;
	return stack;
}

void listed_stack_free(ListedStack *stack)
{
	if (!stack)
		return;
	text_cache_free(stack->known);
	g_string_free(stack->text, TRUE);
	g_array_unref(stack->lines);
	g_free(stack);
}

static Listed *line_at(const ListedStack *stack, guint index)
{
	return &g_array_index(stack->lines, Listed, index);
}

static bool is_preempting(Text name)
{
	return text_starts_with(name, "preempt_schedule") || text_holds(name, "_cond_resched") ||
	       text_holds(name, "exit_to_user_mode") || text_is(name, "do_notify_resume");
}

void listed_stack_add(ListedStack *stack, Text line)
{
	if (stack->lines->len >= MAX_IMPORTED_DEPTH) {
		stack->maker.is_truncated = true;
		return;
	}
	Known *known = text_cache_value(stack->known, line);

	if (!known->is_parsed) {
		ListedFrame frame = listed_frame_parse(line);

		*known = (Known){ true,
			          frame.is_kernel,
			          frame.is_missed,
			          listed_frame_is_tracing(&frame),
			          .is_preempting = is_preempting(frame.printed.symbol),
			          .is_waking = text_holds(frame.printed.symbol, "wake") };
	}
	g_array_append_vals(stack->lines, &(Listed){ stack->text->len, line.size, *known }, 1);
	g_string_append_len(stack->text, line.start, (gssize)line.size);
}

void listed_stack_reverse(ListedStack *stack)
{
	for (guint low = 0, high = stack->lines->len; low + 1 < high; low++, high--) {
		Listed line = *line_at(stack, low);

		*line_at(stack, low) = *line_at(stack, high - 1);
		*line_at(stack, high - 1) = line;
	}
}

void listed_stack_turn_to_waking(ListedStack *stack)
{
	for (guint low = 0, high = stack->lines->len; low < high; low++, high--) {
		Known last = line_at(stack, high - 1)->known;

		if (last.is_waking || last.is_tracing)
			break;
		if (line_at(stack, low)->known.is_waking)
			return;
	}
	listed_stack_reverse(stack);
}

Text listed_stack_take_last(ListedStack *stack)
{
	Listed last = *line_at(stack, stack->lines->len - 1);

	g_array_set_size(stack->lines, stack->lines->len - 1);
	stack->kernel_count = MIN(stack->kernel_count, stack->lines->len);
	return (Text){ stack->text->str + last.start, last.size };
}

void listed_stack_end_kernel(ListedStack *stack)
{
	stack->kernel_count = stack->lines->len;
}

bool listed_stack_is_empty(const ListedStack *stack)
{
	return !stack->lines->len;
}

bool listed_stack_is_preempted(const ListedStack *stack)
{
	for (guint i = 0; i < stack->lines->len; i++)
		if (line_at(stack, i)->known.is_preempting)
			return true;
	return false;
}

void listed_stack_drop_tracing(ListedStack *stack)
{
	while (stack->first < stack->lines->len && line_at(stack, stack->first)->known.is_tracing)
		stack->first++;
}

static FrameId add_frame(Profile *profile, Text line, bool is_kernel)
{
	ListedFrame listed = listed_frame_parse(line);
	PrintedFrame *printed = &listed.printed;
	bool is_only_address = printed->address && !printed->symbol.size && !printed->module.size;
	g_autofree char *address = g_strdup_printf("0x%" PRIx64, printed->address);
	g_autofree char *file = text_copy(listed.file);

	if (is_only_address)
		printed->symbol = (Text){ address, strlen(address) };
	if (is_kernel && (!printed->module.size || text_is(printed->module, "kernel")))
		printed->module = (Text){ "[kernel]", strlen("[kernel]") };
	/* It is where the code was loaded, and no offset in the module. */
	printed->address = (uint64_t)UINT32_MAX + 1;
	Frame frame = profile_frame(profile, printed_frame_add(profile, printed, is_kernel));

	if (is_only_address || listed.is_missed)
		frame.flags = FRAME_NAMELESS;
	if (listed.is_missed && !is_kernel)
		frame.kind = FRAME_SYNTHETIC;
	frame.flags |= listed.is_inlined ? FRAME_INLINED : 0;
	if (listed.line) {
		frame.file = profile_add_string(profile, file);
		frame.line = listed.line;
	}
	return profile_add_frame(profile, frame);
}

static FrameId frame_of(ListedStack *stack, const Listed *line, bool is_kernel)
{
	if (line->known.frames[is_kernel])
		return line->known.frames[is_kernel];
	Text text = { stack->text->str + line->start, line->size };
	FrameId *frame = &((Known *)text_cache_value(stack->known, text))->frames[is_kernel];

	return *frame = *frame ?: add_frame(stack->maker.profile, text, is_kernel);
}

StackId listed_stack_finish(ListedStack *stack, FrameId root)
{
	StackMaker *maker = &stack->maker;
	guint count = stack->lines->len, kernel_count = count;

	while (kernel_count > stack->kernel_count &&
	       !line_at(stack, kernel_count - 1)->known.is_kernel)
		kernel_count--;
	for (guint i = stack->first; i < count; i++) {
		const Listed *line = line_at(stack, i);

		jit_frame_add_caller(maker, frame_of(stack, line, i < kernel_count));
		maker->is_truncated |= line->known.is_missed && i >= kernel_count;
	}
	maker->is_truncated |= count - kernel_count == USUAL_DEPTH_LIMIT;
	if (root) {
		if (maker->is_truncated)
			stack_maker_add_caller(
				maker,
				profile_add_synthetic_frame(maker->profile, TRUNCATED_FRAME_NAME));
		maker->count -= maker->count == MAX_IMPORTED_DEPTH;
		stack_maker_add_caller(maker, root);
		maker->is_truncated = false;
	}
	StackId finished = stack_maker_finish(maker);

	listed_stack_discard(stack);
	return finished;
}

void listed_stack_discard(ListedStack *stack)
{
	g_string_truncate(stack->text, 0);
	g_array_set_size(stack->lines, 0);
	stack->first = stack->kernel_count = 0;
	stack->maker.is_truncated = false;
}
