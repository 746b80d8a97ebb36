#include "converter/import/perf/script_frames.h"

#include <fnmatch.h>

#include "converter/import/stack_maker.h"
#include "converter/profile/native.h"

/* A line, parsed. Frames have no addresses: with no build ID, nothing could be found by them. */
typedef struct {
	FrameId frame; /* 0 for a source line */
	bool is_parsed;
	bool is_inlined;
	bool has_module;
	uint64_t address;
	StringId file;
	uint32_t line;
} Parsed;

struct ScriptFrames {
	Profile *profile;
	TextCache *lines;
	bool is_lone_frame;
	Parsed frames[MAX_IMPORTED_DEPTH];
	size_t count;
	StackMaker maker;
};

ScriptFrames *script_frames_new(Profile *profile)
{
	ScriptFrames *frames = g_new0(ScriptFrames, 1);

	frames->profile = frames->maker.profile = profile;
	frames->lines = text_cache_new(sizeof(Parsed));
	return frames;
}

void script_frames_free(ScriptFrames *frames)
{
	if (!frames)
		return;
	text_cache_free(frames->lines);
	g_free(frames);
}

static ModuleKind kind_of(const char *path, uint64_t address)
{
	if (g_str_has_prefix(path, "[kernel") || address >> 48 == 0xffff)
		return MODULE_KERNEL;
	if (fnmatch("*/perf-*.map", path, 0) == 0 || fnmatch("*/jitted-*.so", path, 0) == 0 ||
	    g_str_has_prefix(path, "[JIT]"))
		return MODULE_JIT;
	if (g_str_equal(path, "[vdso]"))
		return MODULE_VDSO;
	return *path ? MODULE_FILE : MODULE_UNKNOWN;
}

static FrameId add_frame(Profile *profile, const ScriptFrame *parsed)
{
	g_autofree char *path = text_copy(parsed->module), *symbol = text_copy(parsed->symbol);
	ModuleKind kind = kind_of(path, parsed->address);
	ModuleId module = *path ? profile_add_module(profile, kind, path, NULL) : 0;
	Frame frame = { .kind = kind == MODULE_KERNEL ? FRAME_KERNEL
		                : kind == MODULE_JIT  ? FRAME_JIT
		                                      : FRAME_NATIVE };

	/* An older perf prints where the code was loaded, which is no offset in the module. */
	bool has_offset = *path && parsed->address <= UINT32_MAX;
	if (frame.kind == FRAME_NATIVE && (*symbol || has_offset)) {
		uint64_t offset = *symbol ? 0 : parsed->address;

		return profile_add_native_frame(
			profile, &(NativePlace){ module, offset, offset, .symbol = symbol });
	}
	if (!*symbol) {
		const char *name = *path ? profile_module_name(profile, module) : "unknown";

		frame.flags = FRAME_NAMELESS;
		g_free(symbol);
		symbol = g_strdup_printf(*name == '[' ? "%s" : "[%s]", name);
	} else if (module) {
		Module *named = profile_module(profile, module);

		named->names = MAX(named->names, NAMES_FROM_INPUT);
	}
	frame.function = profile_add_function(
		profile,
		(Function){ .name = profile_add_string(profile, symbol), .module = module });
	return profile_add_frame(profile, frame);
}

static const Parsed *parse(ScriptFrames *frames, Text line)
{
	Parsed *parsed = text_cache_value(frames->lines, line);
	ScriptSource source;
	ScriptFrame frame;

	if (parsed->is_parsed)
		return parsed;
	if (script_parse_frame(line, &frame)) {
		*parsed = (Parsed){ add_frame(frames->profile, &frame), true, frame.is_inlined,
			            frame.has_module, .address = frame.address };
	} else if (script_parse_source(line, &source)) {
		g_autofree char *file = source.line ? text_copy(source.file) : NULL;

		*parsed = (Parsed){ .is_parsed = true,
			            .is_inlined = source.is_inlined,
			            .file = profile_add_string(frames->profile, file),
			            .line = source.line };
	}
	return parsed->is_parsed ? parsed : NULL;
}

void script_frames_set_lone_frame(ScriptFrames *frames, Text text)
{
	ScriptFrame frame;

	/* A tracepoint's own fields come first, and are as varied as its samples. */
	if (memchr(text.start, '=', text.size)) {
		Text before = text;

		for (int words = 0; words < 3; words++)
			text = text_between(text_take_last_word(&before).start, text_end(text));
		if (!script_parse_frame(text, &frame) || !frame.has_module)
			return;
	}
	frames->is_lone_frame =
		script_parse_frame(text, &frame) && script_frames_add(frames, text, false);
}

bool script_frames_add(ScriptFrames *frames, Text line, bool lacks_newline)
{
	const Parsed *parsed = parse(frames, line);
	Parsed *last = frames->count ? &frames->frames[frames->count - 1] : NULL;

	if (!parsed || (!parsed->frame && !last))
		return false;
	if (!parsed->frame) {
		last->file = parsed->file;
		last->line = parsed->line;
		last->is_inlined |= parsed->is_inlined;
		return true;
	}
	if (lacks_newline && last && last->has_module && !parsed->has_module)
		return false;
	if (frames->is_lone_frame)
		frames->count = frames->is_lone_frame = false;
	if (frames->count < MAX_IMPORTED_DEPTH)
		frames->frames[frames->count++] = *parsed;
	else
		frames->maker.is_truncated = true;
	return true;
}

/* perf also calls a function inlined when DWARF and the symbol table merely name it differently. */
static void complete(Profile *profile, Parsed *parsed, const Parsed *caller)
{
	Frame frame = profile_frame(profile, parsed->frame);

	if (parsed->is_inlined && caller && caller->address == parsed->address) {
		Function function = profile_function(profile, frame.function);

		function.module =
			profile_function(profile, profile_frame(profile, caller->frame).function)
				.module;
		frame.function = profile_add_function(profile, function);
		frame.flags |= FRAME_INLINED;
	}
	frame.file = parsed->file;
	frame.line = parsed->line;
	parsed->frame = profile_add_frame(profile, frame);
}

StackId script_frames_finish(ScriptFrames *frames, bool is_cut)
{
	StackMaker *maker = &frames->maker;

	for (size_t i = frames->count; i-- > 0;) {
		Parsed *parsed = &frames->frames[i];

		if (parsed->is_inlined || parsed->line)
			complete(frames->profile, parsed,
			         i + 1 < frames->count ? parsed + 1 : NULL);
		maker->frames[i] = parsed->frame;
	}
	maker->count = frames->count;
	maker->is_truncated |= is_cut && frames->count && !frames->is_lone_frame;
	frames->count = frames->is_lone_frame = false;
	return stack_maker_finish(maker);
}
