#include "converter/export/shared/stall_text.h"

#include <string.h>

#include "converter/transform/wait_frames.h"

enum { MOST_STACK_BYTES = 2000 };

static const char *name_at(const Profile *profile, const Names *names, StackId stack)
{
	FunctionId function = profile_frame(profile, profile_stack(profile, stack).frame).function;

	return stack ? names->functions[function].plain : "";
}

static StackId find_waker_mark(const Profile *profile, StackId stack)
{
	while (stack && !stack_ends_in_waker_mark(profile, stack))
		stack = profile_stack(profile, stack).parent;
	return stack;
}

/* The frames below `above`. Too long a text loses its outermost ones. */
static const char *spell_stack(const Profile *profile, Names *names, StackId stack, StackId above)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (; stack > above; stack = profile_stack(profile, stack).parent) {
		const char *name = name_at(profile, names, stack);
		bool fits = text->len + strlen(name) < MOST_STACK_BYTES;

		g_string_prepend(text, text->len ? " > " : "");
		g_string_prepend(text, fits ? name : "…");
		if (!fits)
			break;
	}
	return names_add(names, text->str);
}

StallText stall_text_of(const Profile *profile, Names *names, Stall stall)
{
	Sample sample = profile_sample(profile, stall.sample);
	WaitState state = stall_state(profile, &stall);
	StackId waker = sample.waker ?: sample.stack, mark = find_waker_mark(profile, waker);
	StackId own = mark && !sample.waker ? profile_stack(profile, mark).parent : sample.stack;

	own = wait_frames_cut_stack(profile, own);
	StallText text = {
		state, name_at(profile, names, own), spell_stack(profile, names, own, 0), "", "", ""
	};
	if (!mark)
		return text;
	uint32_t tid;
	g_autofree char *thread =
		waker_mark_read(profile, profile_stack(profile, mark).frame, &tid);

	text.waker = names_add(names, thread);
	waker = wait_frames_cut_stack(profile, waker);
	if (waker > mark)
		text.waker_function = name_at(profile, names, waker);
	text.waker_stack = spell_stack(profile, names, waker, mark);
	return text;
}
