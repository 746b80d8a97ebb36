#include "converter/wording/names.h"

#include <string.h>

#include "common/base/text.h"
#include "converter/profile/rewrite.h"

typedef struct {
	const char *name;
	const char *place; /* the source file or else the module's name, so that builds agree */
	Function function;
	FunctionId id;
} Entry;

/* How much it takes to tell apart the namesakes of one place. */
typedef enum { DETAIL_NONE, DETAIL_LINE, DETAIL_DISCRIMINATOR } Detail;

const char *names_add(Names *names, const char *text)
{
	g_autofree char *printable = text_printable(text);

	return g_string_chunk_insert_const(names->texts, printable);
}

const char *names_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash && slash[1] ? slash + 1 : path;
}

static int compare_numbers(uint32_t a, uint32_t b)
{
	return (a > b) - (a < b);
}

static int compare_entries(const void *left, const void *right)
{
	const Entry *a = left, *b = right;

	return strcmp(a->name, b->name)
	               ?: strcmp(names_base(a->place), names_base(b->place))
	               ?: strcmp(a->place, b->place)
	               ?: compare_numbers(a->function.module, b->function.module)
	               ?: compare_numbers(a->function.start_line, b->function.start_line);
}

static Detail detail_needed(const Entry *first, const Entry *end)
{
	Detail detail = DETAIL_NONE;

	for (const Entry *entry = first + 1; entry < end; entry++) {
		const Function *a = &entry[-1].function, *b = &entry->function;

		if (a->module != b->module)
			continue;
		if (a->start_line != b->start_line)
			detail = DETAIL_LINE;
		else if (a->discriminator != b->discriminator)
			return DETAIL_DISCRIMINATOR;
	}
	return detail;
}

static const char *qualify(Names *names, const Entry *entry, const char *place, Detail detail)
{
	g_autoptr(GString) text = g_string_new(NULL);
	/* Modules such as [kernel] bring their own brackets. */
	int bracketed = *place == '[' && g_str_has_suffix(place, "]");

	g_string_printf(text, "%s [", entry->name);
	g_string_append_len(text, place + bracketed, (gssize)strlen(place) - 2 * bracketed);
	if (detail >= DETAIL_LINE && entry->function.start_line)
		g_string_append_printf(text, ":%u", entry->function.start_line);
	if (detail == DETAIL_DISCRIMINATOR)
		g_string_append_printf(text, "+0x%x", entry->function.discriminator);
	return names_add(names, g_string_append_c(text, ']')->str);
}

static bool same_base(const Entry *a, const Entry *b)
{
	return g_str_equal(names_base(a->place), names_base(b->place));
}

static void tell_apart(Names *names, const Entry *first, const Entry *end)
{
	for (const Entry *from = first, *to; from < end; from = to) {
		for (to = from; to < end && g_str_equal(to->place, from->place);)
			to++;
		Detail detail = detail_needed(from, to);
		if (from == first && to == end && detail == DETAIL_NONE)
			return;
		bool needs_path = (from > first && same_base(from - 1, from)) ||
		                  (to < end && same_base(to, from));
		const char *place = needs_path ? from->place : names_base(from->place);
		for (const Entry *entry = from; entry < to; entry++)
			names->functions[entry->id].distinct = qualify(names, entry, place, detail);
	}
}

/* Every program has these, and readers look for them by name. */
static bool is_entry_point(const char *name)
{
	return g_str_equal(name, "_start") || g_str_equal(name, "main");
}

/*
 * A declaration may name its file by only the end of the path, or not at all, while the line table
 * has it whole. Readers would then list the function twice, once for each spelling.
 */
static void find_files(Names *names, const Profile *profile, const bool *used_frames)
{
	for (FunctionId id = 1; id <= profile->functions.count; id++)
		names->files[id] = profile_function(profile, id).file;
	for (FrameId id = 1; id <= profile->frames.count; id++) {
		Frame frame = profile_frame(profile, id);
		const char *known = profile_string(profile, names->files[frame.function]);
		const char *file = profile_string(profile, frame.file);

		if (used_frames[id] && strlen(file) > strlen(known) &&
		    g_str_has_suffix(file, known) &&
		    (!*known || file[strlen(file) - strlen(known) - 1] == '/'))
			names->files[frame.function] = frame.file;
	}
}

StringId names_file_of(const Names *names, const Profile *profile, Frame frame)
{
	bool is_own = !frame.file || frame.file == profile_function(profile, frame.function).file;

	return is_own ? names->files[frame.function] : frame.file;
}

/* Gives each function in use its plain name, and lists those that may need more. */
static GArray *name_functions(Names *names, const Profile *profile)
{
	g_autofree bool *used = profile_used_frames(profile);
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));

	find_files(names, profile, used);
	for (FrameId id = 1; id <= profile->frames.count; id++) {
		Frame frame = profile_frame(profile, id);

		if (!used[id] || names->functions[frame.function].plain)
			continue;
		Function function = profile_function(profile, frame.function);
		const char *name =
			names_add(names, function.name ? profile_string(profile, function.name)
		                                       : "[unknown]");
		StringId file = names->files[frame.function];
		const char *place = file ? profile_string(profile, file)
		                         : profile_module_name(profile, function.module);

		names->functions[frame.function] = (FunctionName){ name, name };
		if (frame.kind != FRAME_SYNTHETIC && !is_entry_point(name))
			g_array_append_vals(entries,
			                    &(Entry){ name, place, function, frame.function }, 1);
	}
	return entries;
}

Names *names_new(const Profile *profile)
{
	Names *names = g_new(Names, 1);

	names->functions = g_new0(FunctionName, profile->functions.count + 1);
	names->files = g_new0(StringId, profile->functions.count + 1);
	names->texts = g_string_chunk_new(64 << 10);

	g_autoptr(GArray) entries = name_functions(names, profile);
	g_array_sort(entries, compare_entries);
	const Entry *sorted = (const Entry *)entries->data;
	for (guint from = 0, to; from < entries->len; from = to) {
		for (to = from; to < entries->len && sorted[to].name == sorted[from].name;)
			to++;
		tell_apart(names, sorted + from, sorted + to);
	}
	return names;
}

void names_free(Names *names)
{
	if (!names)
		return;
	g_free(names->functions);
	g_free(names->files);
	g_string_chunk_free(names->texts);
	g_free(names);
}
