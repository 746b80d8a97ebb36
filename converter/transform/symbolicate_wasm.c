/* --symbolicate-wasm: names for functions that are known only as wasm-function[N]. */
#include <string.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "converter/profile/rewrite.h"
#include "converter/transform/stack_edits.h"
#include "converter/transform/transform.h"
#include "converter/transform/wasm_names.h"

#define OPTION "--symbolicate-wasm"
/* Firefox has only the middle. V8's perf map has JS:wasm-function[7]-7-turbofan. */
#define UNNAMED_FUNCTION \
	"^(?:\\w+:)?wasm-function\\[(\\d{1,9})\\](?:-\\d+)?(?:-liftoff|-turbofan)?\\z"

typedef struct {
	GHashTable *names;
	GRegex *unnamed;
	StringId source; /* 0 for the functions with no file, as in a perf map */
	bool found_any;
	bool named_any;
} Naming;

/* What follows the URL, or all of it. */
static const char *path_of(const char *value)
{
	const char *equals = strrchr(value, '=');

	return equals && g_regex_match_simple("^[A-Za-z][A-Za-z0-9+.-]*://", value, G_REGEX_RAW, 0)
	               ? equals + 1
	               : value;
}

static bool check_modules(char *const *values, GError **error)
{
	for (char *const *value = values; *value; value++) {
		if (values[1] && path_of(*value) == *value)
			return fail(error, ERROR_USAGE,
			            OPTION ": with several modules, give each as URL=PATH");
		g_autoptr(GHashTable) names = wasm_names_read(path_of(*value), error);
		if (!names)
			return false;
	}
	return true;
}

static bool choose_source(const Profile *profile, const char *url, StringId *source, GError **error)
{
	g_autofree bool *used = stacks_used_functions(profile);
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) list = g_string_new(NULL);

	*source = 0;
	for (FunctionId id = 1; id <= profile->functions.count; id++) {
		StringId file = profile_function(profile, id).file;
		const char *name = profile_string(profile, file);

		if (!used[id] || !g_str_has_suffix(name, ".wasm") ||
		    !g_hash_table_add(seen, GUINT_TO_POINTER(file)))
			continue;
		g_string_append_printf(list, "%s%s", list->len ? ", " : "", name);
		if (!url || g_str_equal(url, name))
			*source = file;
	}
	if (url && !list->len)
		return fail(error, ERROR_ABSENT,
		            OPTION
		            ": the profile has no %s, nor any other .wasm file; give only the path",
		            url);
	if (url && !*source)
		return fail(error, ERROR_ABSENT,
		            OPTION ": the profile has no %s; choose from %.1000s", url, list->str);
	return url || g_hash_table_size(seen) <= 1 ||
	       fail(error, ERROR_ABSENT,
	            OPTION ": the profile has several modules; write URL=PATH, with one of %.1000s",
	            list->str);
}

static void name_frame(Profile *profile, FrameId id, GArray *replacement, void *context)
{
	Naming *naming = context;
	Frame frame = profile_frame(profile, id);
	Function function = profile_function(profile, frame.function);
	g_autoptr(GMatchInfo) match = NULL;

	if (function.file == naming->source &&
	    g_regex_match(naming->unnamed, profile_string(profile, function.name), 0, &match)) {
		g_autofree char *digits = g_match_info_fetch(match, 1);
		uint32_t index = g_ascii_strtoull(digits, NULL, 10);
		const char *name = g_hash_table_lookup(naming->names, GUINT_TO_POINTER(index));

		naming->found_any = true;
		if (name) {
			function.name = profile_add_string(profile, name);
			function.system_name = 0;
			function.discriminator = index; /* the same in every tier */
			frame.function = profile_add_function(profile, function);
			id = profile_add_frame(profile, frame);
			naming->named_any = true;
		}
	}
	g_array_append_val(replacement, id);
}

static bool name_functions(Profile *profile, const char *value, GError **error)
{
	const char *path = path_of(value);
	g_autofree char *url = path == value ? NULL : g_strndup(value, path - value - 1);
	g_autoptr(GHashTable) names = wasm_names_read(path, error);
	g_autoptr(GRegex) unnamed = g_regex_new(UNNAMED_FUNCTION, G_REGEX_RAW, 0, NULL);
	Naming naming = { .names = names, .unnamed = unnamed };

	if (!names || !choose_source(profile, url, &naming.source, error))
		return false;
	profile_rewrite_frames(profile, name_frame, &naming);
	if (!naming.found_any && !naming.source)
		return fail(error, ERROR_ABSENT,
		            OPTION ": the profile has no unnamed WebAssembly function; Node names "
		                   "its code only under --perf-basic-prof");
	if (naming.found_any && !naming.named_any)
		log_warning("%s names none of the profile's functions; is it the same build?",
		            path);
	return true;
}

static bool symbolicate_wasm(Profile *profile, char *const *values, GError **error)
{
	for (; *values; values++)
		if (!name_functions(profile, *values, error))
			return false;
	return true;
}

const Transform symbolicate_wasm_transform = {
	.section = "Edit",
	.option = "symbolicate-wasm",
	.argument = "[URL=]PATH",
	.help = "name wasm functions from this file (repeatable)",
	.check = check_modules,
	.apply = symbolicate_wasm,
};
