#include "converter/profile/native.h"

#include <inttypes.h>

FrameId profile_add_native_frame(Profile *profile, const NativePlace *place)
{
	Function function = {
		.system_name = profile_add_string(profile, place->symbol),
		.module = place->module,
		.discriminator = (uint32_t)place->function_start,
	};
	Frame frame = { .address = place->address,
		        .kind = FRAME_NATIVE,
		        .flags = FRAME_UNSYMBOLIZED | (place->is_entry ? FRAME_AT_ENTRY : 0) };

	function.name = function.system_name;
	if (!function.name) {
		const char *module = profile_module_name(profile, place->module);
		g_autofree char *name = g_strdup_printf(
			"%s+0x%" PRIx64, *module ? module : "[unknown]", place->function_start);

		function.name = profile_add_string(profile, name);
		frame.flags |= FRAME_NAMELESS;
	}
	frame.function = profile_add_function(profile, function);
	return profile_add_frame(profile, frame);
}

FrameId profile_add_source_frame(Profile *profile, Frame frame, const SourcePlace *place)
{
	Function function = { .start_line = place->first_line,
		              .module = profile_function(profile, frame.function).module };

	function.name = function.system_name = profile_add_string(profile, place->function);
	function.file = profile_add_string(profile, place->function_file);
	frame.function = profile_add_function(profile, function);
	frame.file = profile_add_string(profile, place->file);
	frame.line = place->line;
	frame.flags &= ~FRAME_NAMELESS;
	profile_module(profile, function.module)->names = NAMES_FROM_DEBUG_INFO;
	return profile_add_frame(profile, frame);
}
