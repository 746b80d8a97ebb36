/* Profiles in the Firefox Profiler's processed format, as it and samply save them. */
#include "converter/import/firefox/document.h"
#include "converter/import/importer.h"

typedef struct {
	Document document;
	GQueue waiting; /* of Part: threads that came before what they refer to */
	bool has_meta;
	bool has_libs;
	bool has_threads;
	uint64_t added_threads;
	GError *error;
} Import;

static bool check_version(const Document *document, GError **error)
{
	const char *cure = "open it in the Firefox Profiler and download it from there";

	if (document->version <= 0)
		return fail(error, ERROR_UNSUPPORTED,
		            "%s is not a processed Firefox profile: it has no "
		            "meta.preprocessedProfileVersion; if Firefox wrote it, %s",
		            document->name, cure);
	if (document->version < FIREFOX_OLDEST_VERSION ||
	    document->version > FIREFOX_NEWEST_VERSION)
		return fail(error, ERROR_UNSUPPORTED,
		            "%s is a Firefox profile of version %" G_GINT64_FORMAT
		            ", and stacktap reads %d to %d; %s",
		            document->name, document->version, FIREFOX_OLDEST_VERSION,
		            FIREFOX_NEWEST_VERSION,
		            document->version < FIREFOX_OLDEST_VERSION ? cure
		                                                       : "use a newer stacktap");
	return true;
}

static bool has_shared_part(const Document *document)
{
	return document->version < FIREFOX_SHARES_STRINGS || document->shared;
}

static bool add_waiting_threads(Import *import)
{
	Document *document = &import->document;

	while (!import->error && import->waiting.length) {
		Part *thread = g_queue_pop_head(&import->waiting);
		g_autoptr(GError) cause = NULL;

		if (!firefox_add_thread(document, thread, &cause))
			g_set_error(&import->error, STACKTAP_ERROR, cause->code,
			            "%s is a damaged Firefox profile: %s; save it again",
			            document->name, cause->message);
		import->added_threads += part_length(thread, SAMPLE_STACK) > 0;
		firefox_free_part(document, thread);
	}
	return !import->error;
}

static bool read_threads(Import *import)
{
	Document *document = &import->document;

	import->has_threads = true;
	json_for_each_item (document->json) {
		Part *thread = firefox_read_part(document);

		if (json_check(document->json, NULL))
			g_queue_push_tail(&import->waiting, thread);
		else
			firefox_free_part(document, thread);
		if (import->has_meta && import->has_libs && has_shared_part(document) &&
		    !add_waiting_threads(import))
			return false;
	}
	return true;
}

static bool has_items(JsonReader *json)
{
	bool found = false;

	json_for_each_item (json)
		found = true;
	return found;
}

static bool read_members(Import *import)
{
	Document *document = &import->document;
	JsonReader *json = document->json;

	json_for_each_key (json, key) {
		if (g_str_equal(key, "meta") && !import->has_meta) {
			firefox_read_meta(document);
			import->has_meta = json_check(json, NULL);
			if (import->has_meta && !check_version(document, &import->error))
				return false;
		} else if (g_str_equal(key, "libs")) {
			firefox_read_libs(document);
			import->has_libs = true;
		} else if (g_str_equal(key, "shared") && !document->shared) {
			document->shared = firefox_read_part(document);
		} else if (g_str_equal(key, "threads")) {
			if (!read_threads(import))
				return false;
		} else if (g_str_equal(key, "counters")) {
			document->left_out[LEFT_COUNTERS] |= has_items(json);
		} else if (g_str_equal(key, "pages")) {
			document->left_out[LEFT_PAGES] |= has_items(json);
		}
	}
	return true;
}

/* Threads that were added before the damage are kept. */
static bool survive_damage(Import *import, GError *damage)
{
	if (damage->code != ERROR_CORRUPT || !import->added_threads) {
		import->error = g_error_copy(damage);
		return false;
	}
	g_autofree char *description =
		g_strdup_printf("%s; only the threads before that were kept", damage->message);
	Gap gap = { json_is_cut_short(import->document.json) ? GAP_CUT_SHORT : GAP_DAMAGE,
		    .description = description };

	quality_add_gap(&import->document.profile->quality, &gap);
	return true;
}

static bool read_document(Import *import)
{
	Document *document = &import->document;
	g_autoptr(GError) damage = NULL;

	if (json_next_document(document->json) && !read_members(import))
		return false;
	if (json_next_document(document->json))
		json_fail(document->json, ERROR_UNSUPPORTED,
		          "more follows the profile; give each profile as an input of its own");
	if (!json_check(document->json, &damage))
		return survive_damage(import, damage);
	if (!check_version(document, &import->error))
		return false;
	if (!import->has_threads || !has_shared_part(document))
		return fail(&import->error, ERROR_CORRUPT,
		            "%s is a damaged Firefox profile: it has no \"%s\"; save it again",
		            document->name, import->has_threads ? "shared" : "threads");
	return add_waiting_threads(import);
}

static void note_what_was_left_out(const Document *document)
{
	static const char *const NAMES[LEFT_OUT_COUNT] = {
		[LEFT_COUNTERS] = "counters",
		[LEFT_ALLOCATIONS] = "allocations",
		[LEFT_PAGES] = "pages",
		[LEFT_EVENT_DELAYS] = "event delays",
		[LEFT_MARKER_STACKS] = "the stacks of markers",
		[LEFT_MARKER_DETAILS] = "nested or long fields of markers",
		[LEFT_FRACTIONS] = "fractions of weights",
	};
	g_autoptr(GString) note = g_string_new(NULL);

	for (LeftOut what = 0; what < LEFT_OUT_COUNT; what++)
		if (document->left_out[what])
			g_string_append_printf(note, "%s%s", note->len ? ", " : "", NAMES[what]);
	if (!note->len)
		return;
	g_autofree char *text =
		g_strdup_printf("%s: not carried over: %s", document->name, note->str);
	quality_add_note(&document->profile->quality, text);
}

static bool read_firefox(const ByteSource *source, Profile *profile, GError **error)
{
	g_autoptr(JsonReader) json = json_reader_new(source);
	g_autoptr(GArray) categories = g_array_new(FALSE, FALSE, sizeof(CategoryRow));
	g_autoptr(GArray) subcategories = g_array_new(FALSE, FALSE, sizeof(CategoryId));
	g_autoptr(GArray) libs = g_array_new(FALSE, FALSE, sizeof(ModuleId));
	g_autoptr(GHashTable) string_fields =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	Import import = { .document = { source->name, json, profile, .has_times = true,
		                        .own_metric = NO_METRIC, .categories = categories,
		                        .subcategories = subcategories,
		                        .string_fields = string_fields, .libs = libs } };
	Document *document = &import.document;
	bool is_read = read_document(&import);

	if (is_read)
		note_what_was_left_out(document);
	else
		g_propagate_error(error, import.error);
	while (import.waiting.length)
		firefox_free_part(document, g_queue_pop_head(&import.waiting));
	firefox_free_part(document, document->shared);
	g_clear_pointer(&document->shared_stacks, g_array_unref);
	return is_read;
}

const Importer firefox_importer = {
	.name = "Firefox profile",
	/* The last two are also in the Gecko format, which gets a message of its own. */
	.json_paths = (const char *const[]){ "meta.preprocessedProfileVersion", "meta.stackwalk",
	                                     "threads[].stackTable", NULL },
	.read = read_firefox,
};
