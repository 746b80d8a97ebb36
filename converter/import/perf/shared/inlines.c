#include "converter/import/perf/shared/inlines.h"

#define ARROW "->"

/* The arrow is also C++'s operator, and stands before the result in many a signature. */
bool perf_inlines_are_in(const char *name)
{
	if (!strstr(name, ARROW) || strchr(name, ' ') || strstr(name, "operator" ARROW))
		return false;
	g_auto(GStrv) methods = g_strsplit(name, ARROW, MAX_IMPORTED_DEPTH);

	for (char **method = methods; *method; method++)
		if (!strstr(*method, "::") && !strchr(*method, '.'))
			return false;
	return true;
}

void perf_inlines_add_caller(StackMaker *maker, FrameId id)
{
	Profile *profile = maker->profile;
	Frame frame = profile_frame(profile, id);

	if (frame.kind != FRAME_JIT) {
		stack_maker_add_caller(maker, id);
		return;
	}
	Function function = profile_function(profile, frame.function);
	const char *name = profile_string(profile, function.name);

	if (!perf_inlines_are_in(name)) {
		stack_maker_add_caller(maker, id);
		return;
	}
	g_auto(GStrv) methods = g_strsplit(name, ARROW, MAX_IMPORTED_DEPTH);

	for (guint i = g_strv_length(methods); i-- > 0;) {
		function.name = profile_add_string(profile, methods[i]);
		frame.function = profile_add_function(profile, function);
		frame.flags = i ? FRAME_INLINED : 0;
		stack_maker_add_caller(maker, profile_add_frame(profile, frame));
	}
}
