/* Adds the markers of one thread of a Firefox profile. Those that come in two halves are joined. */
#include <string.h>

#include "converter/import/firefox/document.h"
#include "converter/profile/firefox_format.h"
#include "converter/profile/markers.h"

enum { PHASE_INSTANT, PHASE_INTERVAL, PHASE_START, PHASE_END };

typedef struct {
	guint row;
	guint payload; /* where its fields begin */
} Half;

typedef struct {
	Document *document;
	const Part *part;
	ThreadId thread;
	GArray *fields; /* of MarkerField */
	GString *lookup;
} MarkerImport;

static PayloadField field_at(const Part *part, guint index)
{
	return index < part->payloads->len ? g_array_index(part->payloads, PayloadField, index)
	                                   : (PayloadField){ 0 };
}

static const char *find_field(const Part *part, Half half, const char *key)
{
	for (guint i = half.payload; field_at(part, i).key; i++)
		if (g_str_equal(field_at(part, i).key, key))
			return field_at(part, i).value;
	return NULL;
}

static const char *name_of(const MarkerImport *import, Half half)
{
	return firefox_string(import->document, import->part,
	                      part_index(import->part, MARKER_NAME, half.row))
	               ?: "";
}

static const char *resolve(const MarkerImport *import, const char *type, PayloadField field)
{
	guint64 index;

	g_string_printf(import->lookup, "%s\n%s", type, field.key);
	if (!g_hash_table_contains(import->document->string_fields, import->lookup->str) ||
	    !g_ascii_string_to_unsigned(field.value, 10, 0, UINT32_MAX, &index, NULL))
		return field.value;
	return firefox_string(import->document, import->part, (int64_t)index);
}

/* Where both halves have a field, the one added first counts. */
static void add_payload(const MarkerImport *import, Half half, NewMarker *marker)
{
	const char *type = find_field(import->part, half, "type") ?: "";
	guint earlier = import->fields->len;

	if (!marker->type && *type)
		marker->type = type + (g_str_has_prefix(type, FIREFOX_TYPE_PREFIX)
		                               ? strlen(FIREFOX_TYPE_PREFIX)
		                               : 0);
	for (guint i = half.payload; field_at(import->part, i).key; i++) {
		PayloadField field = field_at(import->part, i);
		const char *value = resolve(import, type, field);
		bool is_known = g_str_equal(field.key, "type");

		for (guint other = 0; other < earlier; other++)
			is_known |= g_str_equal(
				g_array_index(import->fields, MarkerField, other).key, field.key);
		if (g_str_equal(field.key, FIREFOX_TEXT_KEY))
			marker->text = marker->text ?: value;
		else if (import->fields->len >= FIREFOX_MAX_FIELDS)
			import->document->left_out[LEFT_MARKER_DETAILS] = true;
		else if (!is_known)
			g_array_append_vals(import->fields, &(MarkerField){ field.key, value }, 1);
	}
}

/* The two halves are the same row if the marker has only one. */
static void add_marker(const MarkerImport *import, Half start, Half end, ThreadSpan span)
{
	NewMarker marker = {
		.thread = import->thread,
		.name = name_of(import, start),
		.start_ns = span.first_ns,
		.end_ns = span.last_ns,
		.category = firefox_category(
			import->document, part_index(import->part, MARKER_CATEGORY, start.row), -1),
	};

	g_array_set_size(import->fields, 0);
	add_payload(import, end, &marker);
	if (start.row != end.row)
		add_payload(import, start, &marker);
	marker.fields = (const MarkerField *)import->fields->data;
	marker.field_count = import->fields->len;
	profile_add_marker(import->document->profile, &marker);
}

static int64_t time_of(const MarkerImport *import, Column column, Half half)
{
	return firefox_time(import->document, part_cell(import->part, column, half.row));
}

/*
 * The starts of that name that have not ended, latest last. `all` keeps them in order of first use.
 */
static GArray *open_halves(GHashTable *by_name, GPtrArray *all, const char *name)
{
	GArray *halves = g_hash_table_lookup(by_name, name);

	if (!halves) {
		halves = g_array_new(FALSE, FALSE, sizeof(Half));
		g_hash_table_insert(by_name, (char *)name, halves);
		g_ptr_array_add(all, halves);
	}
	return halves;
}

static void end_marker(const MarkerImport *import, GArray *starts, Half end, ThreadSpan thread)
{
	int64_t end_ns = time_of(import, MARKER_END, end);

	if (!starts->len) {
		add_marker(import, end, end,
		           (ThreadSpan){ MIN(thread.first_ns ?: end_ns, end_ns), end_ns });
		return;
	}
	Half start = g_array_index(starts, Half, starts->len - 1);
	g_array_set_size(starts, starts->len - 1);
	add_marker(import, start, end,
	           (ThreadSpan){ time_of(import, MARKER_START, start), end_ns });
}

void firefox_add_markers(Document *document, const Part *part, ThreadId thread, ThreadSpan span)
{
	g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(MarkerField));
	g_autoptr(GString) lookup = g_string_new(NULL);
	g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) open = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	const MarkerImport import = { document, part, thread, fields, lookup };

	for (Half half = { 0 }; half.row < part_length(part, MARKER_NAME);
	     half.row++, half.payload++) {
		int64_t phase = part_index(part, MARKER_PHASE, half.row);
		int64_t start_ns = time_of(&import, MARKER_START, half);

		if (phase == PHASE_START)
			g_array_append_val(open_halves(by_name, open, name_of(&import, half)),
			                   half);
		else if (phase == PHASE_END)
			end_marker(&import, open_halves(by_name, open, name_of(&import, half)),
			           half, span);
		else
			add_marker(
				&import, half, half,
				(ThreadSpan){ start_ns, phase == PHASE_INTERVAL
			                                        ? time_of(&import, MARKER_END, half)
			                                        : 0 });
		while (field_at(part, half.payload).key)
			half.payload++;
	}
	for (guint i = 0; i < open->len; i++) {
		const GArray *starts = open->pdata[i];

		for (guint j = 0; j < starts->len; j++) {
			Half start = g_array_index(starts, Half, j);

			add_marker(&import, start, start,
			           (ThreadSpan){ time_of(&import, MARKER_START, start),
			                         span.last_ns });
		}
	}
}
