#include "converter/import/shared/jit_frames.h"

#include "common/jit/function.h"

FrameId jit_frame_add(Profile *profile, const JitCode *code, ModuleId module)
{
	g_auto(JitFunction) shown;

	jit_function_init(&shown, code);
	if (shown.module)
		module = profile_add_module(profile, MODULE_JIT, shown.module, NULL);
	if (module)
		profile_module(profile, module)->names = NAMES_FROM_INPUT;
	Function function = { .start_line = shown.line, .module = module };

	function.name = profile_add_string(profile, shown.name);
	function.file = profile_add_string(profile, shown.file);
	return profile_add_frame(profile,
	                         (Frame){ .function = profile_add_function(profile, function),
	                                  .file = function.file,
	                                  .kind = FRAME_JIT });
}

GArray *jit_frame_split(Profile *profile, FrameId id)
{
	Frame frame = profile_frame(profile, id);

	if (frame.kind != FRAME_JIT)
		return NULL;
	Function function = profile_function(profile, frame.function);
	g_auto(GStrv) names =
		jit_name_split_inlined(profile_string(profile, function.name), MAX_IMPORTED_DEPTH);

	if (!names)
		return NULL;
	GArray *frames = g_array_new(FALSE, FALSE, sizeof(FrameId));

	g_array_set_size(frames, g_strv_length(names));
	for (guint i = frames->len; i-- > 0;) {
		function.name = profile_add_string(profile, names[i]);
		frame.function = profile_add_function(profile, function);
		frame.flags = i ? FRAME_INLINED : 0;
		g_array_index(frames, FrameId, i) = profile_add_frame(profile, frame);
	}
	return frames;
}

void jit_frame_add_caller(StackMaker *maker, FrameId id)
{
	g_autoptr(GArray) frames = jit_frame_split(maker->profile, id);

	if (!frames)
		stack_maker_add_caller(maker, id);
	for (guint i = frames ? frames->len : 0; i-- > 0;)
		stack_maker_add_caller(maker, g_array_index(frames, FrameId, i));
}
