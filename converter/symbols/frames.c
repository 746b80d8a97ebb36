#include "converter/symbols/frames.h"

#include "converter/profile/native.h"
#include "converter/symbols/demangle/demangle.h"

/* The frame as a symbol table names it, or else as the input did. */
static Frame name_by_symbol(Profile *profile, Frame frame, SymbolExtent extent)
{
	Function recorded = profile_function(profile, frame.function);
	bool keeps_recorded = recorded.system_name && (!extent.symbol || extent.is_doubtful);

	if (extent.start && !keeps_recorded) {
		NativePlace place = { recorded.module, frame.address, extent.start, extent.symbol,
			              false };
		Frame found = profile_frame(profile, profile_add_native_frame(profile, &place));

		frame.function = found.function;
		frame.flags = (frame.flags & ~FRAME_NAMELESS) | found.flags;
	}
	Function function = profile_function(profile, frame.function);
	Module *module = profile_module(profile, function.module);

	if (function.system_name) {
		g_autofree char *name = demangle(profile_string(profile, function.system_name));

		function.name = profile_add_string(profile, name);
		frame.function = profile_add_function(profile, function);
		module->names = MAX(module->names, NAMES_FROM_INPUT);
	}
	return frame;
}

static FunctionId add_function(Profile *profile, const SourceFunction *source, ModuleId module)
{
	Function function = { .start_line = source->line,
		              .module = module,
		              .discriminator = source->discriminator };

	function.name = profile_add_string(profile, source->name);
	function.system_name = profile_add_string(profile, source->system_name);
	function.file = profile_add_string(profile, source->file);
	return profile_add_function(profile, function);
}

static void append(Profile *profile, Frame frame, GArray *replacement)
{
	frame.flags &= ~FRAME_UNSYMBOLIZED;
	FrameId id = profile_add_frame(profile, frame);

	g_array_append_val(replacement, id);
}

static bool can_be_used(const SourceMap *map, guint index)
{
	for (guint i = map->starts[index]; i < map->starts[index + 1]; i++) {
		const SourceFunction *function =
			g_array_index(map->frames, SourceFrame, i).function;

		if (function && function->is_contradicted)
			return false;
	}
	return true;
}

void frames_replace(Profile *profile, Frame frame, const ModuleNames *names, GArray *replacement)
{
	ModuleId module = profile_function(profile, frame.function).module;
	SymbolExtent extent = { 0 };
	guint index, first = 0, end = 0;

	if (names && frame.flags & FRAME_RELATIVE)
		frame.address += names->base;
	frame.flags &= ~FRAME_RELATIVE;
	if (names && g_array_binary_search(names->addresses, &frame.address,
	                                   module_names_compare_addresses, &index)) {
		extent = names->extents[index];
		if (names->map && can_be_used(names->map, index)) {
			first = names->map->starts[index];
			end = names->map->starts[index + 1];
		}
	}
	if (frame.flags & FRAME_AT_ENTRY)
		end = MIN(end, first + 1);
	if (first == end)
		append(profile, name_by_symbol(profile, frame, extent), replacement);
	for (guint i = first; i < end; i++) {
		const SourceFrame *source = &g_array_index(names->map->frames, SourceFrame, i);

		if (source->function) {
			frame.function = add_function(profile, source->function, module);
			frame.flags = i > first ? FRAME_INLINED : 0;
		} else {
			frame = name_by_symbol(profile, frame, extent);
		}
		frame.file = profile_add_string(profile, source->file);
		frame.line = source->line;
		append(profile, frame, replacement);
	}
}
