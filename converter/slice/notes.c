#include "converter/slice/notes.h"

#include <string.h>

#include "converter/profile/rewrite.h"

#define MARK "[left out]"
#define WORD_ENDS " ,;:.()'"

enum { MAX_NAME_SIZE = 512 }; /* the agent cuts its notes there */

static void add_name(GHashTable *names, const char *name)
{
	g_hash_table_add(names, (char *)name);
}

GHashTable *slice_notes_list_present(const Profile *profile)
{
	GHashTable *present = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree bool *is_used = profile_used_frames(profile);

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		Thread thread = profile_thread(profile, profile_sample(profile, id).thread);

		add_name(present, profile_string(profile, thread.process_name));
		add_name(present, profile_string(profile, thread.name));
	}
	for (FrameId id = 1; id <= profile->frames.count; id++) {
		if (!is_used[id])
			continue;
		ModuleId module =
			profile_function(profile, profile_frame(profile, id).function).module;

		add_name(present, profile_string(profile, profile_module(profile, module)->path));
		add_name(present, profile_module_name(profile, module));
	}
	return present;
}

/* A full stop may also be part of a longer name, as in python3.11. */
static bool ends_word(const char *text)
{
	return strchr(WORD_ENDS, *text) && (*text != '.' || !g_ascii_isalnum(text[1]));
}

/* The kernel's own files are the same everywhere, and are part of some advice. */
static bool is_path(const char *word)
{
	return word[0] == '/' && word[1] && !g_str_has_prefix(word, "/proc/") &&
	       !g_str_has_prefix(word, "/sys/");
}

/* A new text: the longest name that `text` begins with, or else its first word if that is a path.
 */
static char *find_name(GHashTable *names, const char *text)
{
	char *name = g_strndup(text, MAX_NAME_SIZE);
	size_t word_length = 0;

	for (size_t length = strlen(name); length > 0; length--) {
		name[length] = '\0';
		if (!ends_word(text + length))
			continue;
		if (g_hash_table_contains(names, name))
			return name;
		word_length = length;
	}
	g_free(name);
	return is_path(text) && word_length ? g_strndup(text, word_length) : NULL;
}

char *slice_notes_conceal(const SliceDraft *draft, GHashTable *present, const char *note)
{
	GString *text = g_string_new(NULL);

	for (const char *at = note; *at;) {
		g_autofree char *name =
			at == note || ends_word(at - 1) ? find_name(draft->names, at) : NULL;

		if (name)
			g_string_append(text, g_hash_table_contains(present, name) ? name : MARK);
		else
			g_string_append_c(text, *at);
		at += name ? strlen(name) : 1;
	}
	return g_string_free(text, FALSE);
}

char *slice_notes_conceal_ignored(const char *options)
{
	g_autoptr(GRegex) ignore =
		g_regex_new("--ignore ('[^']*+'|\\\\'|[^ '])++", G_REGEX_RAW, 0, NULL);

	return g_regex_replace_literal(ignore, options, -1, 0, "--ignore ...", 0, NULL);
}
