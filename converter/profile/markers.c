#include "converter/profile/markers.h"

#include <string.h>

static StringId add_marker_text(Profile *profile, const char *text)
{
	guint known = profile->strings->len;
	StringId id = profile_add_string(profile, text);

	if (id >= known)
		profile->timeline->marker_bytes += strlen(text);
	return id;
}

void profile_add_marker(Profile *profile, const NewMarker *marker)
{
	const Selection *selection = &profile->selection;
	Timeline *timeline = profile->timeline;
	int64_t end_ns = MAX(marker->start_ns, marker->end_ns);

	if (!timeline || end_ns < selection->from_ns || marker->start_ns >= selection->to_ns)
		return;
	if (selection->accepts &&
	    !selection->accepts(profile, (Sample){ .thread = marker->thread }, selection->context))
		return;
	if (timeline->markers->len >= TIMELINE_MAX_MARKERS ||
	    timeline->marker_bytes >= TIMELINE_MAX_MARKER_BYTES) {
		timeline->dropped_markers++;
		return;
	}
	Marker kept = {
		.start_ns = MAX(marker->start_ns, selection->from_ns),
		.end_ns = MIN(end_ns, selection->to_ns),
		.thread = marker->thread,
		.category = marker->category,
		.first_field = timeline->marker_fields->len,
		.field_count = marker->field_count,
	};
	kept.name = add_marker_text(profile, marker->name);
	kept.text = add_marker_text(profile, marker->text);
	kept.type = add_marker_text(profile, marker->type);
	g_array_append_val(timeline->markers, kept);
	for (size_t i = 0; i < marker->field_count; i++) {
		Label field = { .key = add_marker_text(profile, marker->fields[i].key) };

		field.value = add_marker_text(profile, marker->fields[i].value);
		g_array_append_val(timeline->marker_fields, field);
		timeline->marker_bytes += sizeof field;
	}
}
