#include "converter/slice/notes.h"

#include <string.h>

#include "converter/profile/rewrite.h"

#define MARK "[left out]"
#define WORD_ENDS " ,;:.()'"

enum { MAX_NAME_SIZE = 512 }; /* the agent cuts its notes there */

static void remove_thread(GHashTable *names, const Profile *profile, ThreadId id)
{
	Thread thread = profile_thread(profile, id);

	g_hash_table_remove(names, profile_string(profile, thread.process_name));
	g_hash_table_remove(names, profile_string(profile, thread.name));
}

static void remove_module(GHashTable *names, const Profile *profile, FrameId frame)
{
	ModuleId id = profile_function(profile, profile_frame(profile, frame).function).module;

	g_hash_table_remove(names, profile_string(profile, profile_module(profile, id)->path));
	g_hash_table_remove(names, profile_module_name(profile, id));
}

GHashTable *slice_notes_find_absent(const SliceDraft *draft)
{
	const Profile *profile = draft->profile;
	GHashTable *absent = g_hash_table_new(g_str_hash, g_str_equal);
	g_autofree bool *is_used = profile_used_frames(profile);
	g_autofree void **names = g_hash_table_get_keys_as_array(draft->names, NULL);

	for (void **name = names; *name; name++)
		g_hash_table_add(absent, *name);
	for (SampleId id = 1; id <= profile->samples.count; id++)
		remove_thread(absent, profile, profile_sample(profile, id).thread);
	for (FrameId id = 1; id <= profile->frames.count; id++)
		if (is_used[id])
			remove_module(absent, profile, id);
	return absent;
}

/* A full stop may also be part of a longer name, as in python3.11. */
static bool ends_word(const char *text)
{
	return strchr(WORD_ENDS, *text) && (*text != '.' || !g_ascii_isalnum(text[1]));
}

/* The length of the longest such name that the text begins with, or 0. */
static size_t match_name(GHashTable *names, const char *text)
{
	g_autofree char *name = g_strndup(text, MAX_NAME_SIZE);

	for (size_t length = strlen(name); length > 0; length--) {
		name[length] = '\0';
		if (ends_word(text + length) && g_hash_table_contains(names, name))
			return length;
	}
	return 0;
}

char *slice_notes_conceal(GHashTable *absent, const char *note)
{
	GString *text = g_string_new(NULL);

	for (const char *at = note; *at;) {
		size_t length = at == note || ends_word(at - 1) ? match_name(absent, at) : 0;

		if (length)
			g_string_append(text, MARK);
		else
			g_string_append_c(text, *at);
		at += MAX(length, 1);
	}
	return g_string_free(text, FALSE);
}
