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

/* The frames that debug information has for an address. */
typedef struct {
	const SourceFrame *first;
	const SourceFrame *end;
} Described;

/* A runtime's table knows more than its DWARF, except that it can leave a generic's types out. */
static void append_from_table(Profile *profile, Frame frame, Described described,
                              GArray *replacement)
{
	Function function = profile_function(profile, frame.function);

	for (const SourceFrame *at = described.first; at != described.end; at++) {
		if (at->function &&
		    g_str_equal(at->function->name, profile_string(profile, function.name))) {
			function.system_name =
				profile_add_string(profile, at->function->system_name);
			frame.function = profile_add_function(profile, function);
		}
	}
	append(profile, frame, replacement);
}

static void append_chain(Profile *profile, Frame frame, const SourceChain *chain,
                         Described described, GArray *replacement)
{
	size_t count = frame.flags & FRAME_AT_ENTRY ? 1 : chain->count;

	for (size_t i = 0; i < count; i++) {
		frame.flags = i ? FRAME_INLINED : 0;
		FrameId id = profile_add_source_frame(profile, frame, &chain->places[i]);

		append_from_table(profile, profile_frame(profile, id), described, replacement);
	}
}

static void append_described(Profile *profile, Frame frame, SymbolExtent extent,
                             Described described, GArray *replacement)
{
	ModuleId module = profile_function(profile, frame.function).module;

	if (frame.flags & FRAME_AT_ENTRY)
		described.end = described.first + 1;
	for (const SourceFrame *source = described.first; source < described.end; source++) {
		if (source->function) {
			frame.function = add_function(profile, source->function, module);
			frame.flags = source > described.first ? FRAME_INLINED : 0;
		} else {
			frame = name_by_symbol(profile, frame, extent);
		}
		frame.file = profile_add_string(profile, source->file);
		frame.line = source->line;
		append(profile, frame, replacement);
	}
}

void frames_replace(Profile *profile, Frame frame, const ModuleNames *names, GArray *replacement)
{
	SymbolExtent extent = { 0 };
	Described described = { 0 };
	guint index;

	if (names && frame.flags & FRAME_RELATIVE)
		frame.address += names->base;
	frame.flags &= ~FRAME_RELATIVE;
	if (names && g_array_binary_search(names->addresses, &frame.address,
	                                   module_names_compare_addresses, &index)) {
		const SourceMap *map = names->map;

		extent = names->extents[index];
		if (map && map->starts[index] < map->starts[index + 1] && can_be_used(map, index))
			described = (Described){
				&g_array_index(map->frames, SourceFrame, map->starts[index]),
				&g_array_index(map->frames, SourceFrame, map->starts[index + 1]),
			};
	}
	if (frame.file || frame.line ||
	    frame.flags & FRAME_INLINED) { /* the input had its source */
		frame.flags &= FRAME_INLINED;
		append_from_table(profile, frame, described, replacement);
	} else if (extent.chain) {
		append_chain(profile, frame, extent.chain, described, replacement);
	} else if (described.first) {
		append_described(profile, frame, extent, described, replacement);
	} else {
		append(profile, name_by_symbol(profile, frame, extent), replacement);
	}
}

void frames_note_checksums(Profile *profile, ModuleId module, const ModuleNames *names)
{
	GHashTableIter each;
	void *file, *md5;

	if (!names->map)
		return;
	g_hash_table_iter_init(&each, names->map->checksums);
	while (g_hash_table_iter_next(&each, &file, &md5))
		if (md5)
			g_hash_table_insert(profile_module(profile, module)->source_checksums,
			                    GUINT_TO_POINTER(profile_add_string(profile, file)),
			                    GUINT_TO_POINTER(profile_add_string(profile, md5)));
}
