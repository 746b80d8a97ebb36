#include "converter/import/perf/script/frames.h"

#include "converter/import/shared/jit_frames.h"
#include "converter/import/shared/printed_frames.h"

/* A line, parsed. Frames have no addresses: with no build ID, nothing could be found by them. */
typedef struct {
	FrameId frame; /* 0 until it is parsed */
	bool is_inlined;
	bool is_jit; /* then its name may hold several */
	uint64_t address;
	StringId file;
	uint32_t line;
} Parsed;

struct ScriptFrames {
	Profile *profile;
	TextCache *lines;
	bool expects_modules;
	bool has_names;
	bool is_lone_frame;
	Parsed frames[MAX_IMPORTED_DEPTH];
	size_t count;
	StackMaker maker;
};

ScriptFrames *script_frames_new(Profile *profile, bool expects_modules)
{
	ScriptFrames *frames = g_new0(ScriptFrames, 1);

	frames->profile = frames->maker.profile = profile;
	frames->lines = text_cache_new(sizeof(Parsed));
	frames->expects_modules = expects_modules;
	return frames;
}

void script_frames_free(ScriptFrames *frames)
{
	if (!frames)
		return;
	text_cache_free(frames->lines);
	g_free(frames);
}

static const Parsed *parse(ScriptFrames *frames, Text line, bool may_be_cut)
{
	Parsed *parsed = text_cache_value(frames->lines, line);
	ScriptFrame frame;

	if (parsed->frame)
		return parsed;
	/* Only a module, or the same line earlier on, shows that a name is all there. */
	if (!script_parse_frame(line, frames->expects_modules, &frame) ||
	    (may_be_cut && !frame.has_path))
		return NULL;
	frames->has_names |= frame.symbol.size || frame.module.size;
	PrintedFrame printed = { frame.address, frame.symbol, frame.module };

	*parsed = (Parsed){ printed_frame_add(frames->profile, &printed, false), frame.is_inlined,
		            .address = frame.address };
	parsed->is_jit = profile_frame(frames->profile, parsed->frame).kind == FRAME_JIT;
	return parsed;
}

bool script_frames_add(ScriptFrames *frames, Text line, bool may_be_cut)
{
	const Parsed *parsed = parse(frames, line, may_be_cut);

	if (!parsed)
		return false;
	if (frames->is_lone_frame)
		frames->count = frames->is_lone_frame = false;
	if (frames->count < MAX_IMPORTED_DEPTH)
		frames->frames[frames->count++] = *parsed;
	else
		frames->maker.is_truncated = true;
	return true;
}

bool script_frames_add_lone(ScriptFrames *frames, Text text, bool may_be_cut)
{
	return frames->is_lone_frame = script_frames_add(frames, text, may_be_cut);
}

bool script_frames_add_source(ScriptFrames *frames, Text line)
{
	ScriptSource source;

	if (!frames->count || !script_parse_source(line, &source))
		return false;
	if (frames->maker.is_truncated)
		return true;
	Parsed *last = &frames->frames[frames->count - 1];
	g_autofree char *file = source.line ? text_copy(source.file) : NULL;

	last->file = profile_add_string(frames->profile, file);
	last->line = source.line;
	last->is_inlined |= source.is_inlined;
	return true;
}

bool script_frames_have_names(const ScriptFrames *frames)
{
	return frames->has_names;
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
	}
	for (size_t i = 0; i < frames->count; i++) {
		if (frames->frames[i].is_jit)
			jit_frame_add_caller(maker, frames->frames[i].frame);
		else
			stack_maker_add_caller(maker, frames->frames[i].frame);
	}
	maker->is_truncated |= is_cut && frames->count && !frames->is_lone_frame;
	frames->count = frames->is_lone_frame = false;
	return stack_maker_finish(maker);
}
