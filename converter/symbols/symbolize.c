#include "converter/symbols/symbolize.h"

#include "converter/profile/rewrite.h"
#include "converter/symbols/demangle.h"

static void keep_recorded_name(Profile *profile, FrameId id, GArray *replacement,
                               G_GNUC_UNUSED void *context)
{
	Frame frame = profile_frame(profile, id);
	Function function = profile_function(profile, frame.function);

	if (frame.flags & FRAME_UNSYMBOLIZED && function.system_name) {
		g_autofree char *name = demangle(profile_string(profile, function.system_name));

		function.name = profile_add_string(profile, name);
		frame.function = profile_add_function(profile, function);
		profile_module(profile, function.module)->names = NAMES_FROM_INPUT;
	}
	frame.flags &= ~FRAME_UNSYMBOLIZED;
	id = profile_add_frame(profile, frame);
	g_array_append_val(replacement, id);
}

bool symbolize(Profile *profile, G_GNUC_UNUSED const SymbolOptions *options,
               G_GNUC_UNUSED GError **error)
{
	profile_rewrite_frames(profile, keep_recorded_name, NULL);
	return true;
}
