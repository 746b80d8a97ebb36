/* Imports memleak's reports. Each lists what is in use at its time, so only the last counts. */
#include "common/base/error.h"
#include "common/base/units.h"
#include "converter/import/importer.h"
#include "converter/import/listing/line.h"
#include "converter/import/listing/stacks.h"

typedef struct {
	StackId stack;
	int64_t bytes;
	int64_t objects;
} Held;

typedef struct {
	ListedStack *stack;
	GArray *held; /* of Held; the last may still lack its stack */
	bool is_in_stack;
	int64_t most; /* stacks that a report lists */
	uint64_t reports;
} Import;

static bool recognizes(const uint8_t *start, size_t size)
{
	return listing_matches("Top \\d+ stacks with outstanding allocations:$|"
	                       "^\\s*\\d+ bytes in \\d+ allocations from stack$",
	                       start, size);
}

static void end_stack(Import *import)
{
	if (import->is_in_stack)
		g_array_index(import->held, Held, import->held->len - 1).stack =
			listed_stack_finish(import->stack, 0);
	import->is_in_stack = false;
}

static void add_line(Import *import, Lines *lines, Text whole)
{
	Text line = text_trimmed(whole);
	Held held = { 0 };

	if (text_drop_suffix(&line, " stacks with outstanding allocations:")) {
		end_stack(import);
		listing_parse_number(text_take_last_word(&line), &import->most);
		g_array_set_size(import->held, 0);
		import->reports++;
	} else if (text_drop_suffix(&line, " allocations from stack")) {
		end_stack(import);
		import->is_in_stack =
			listing_parse_number(text_take_first_word(&line), &held.bytes) &&
			listing_parse_number(text_take_last_word(&line), &held.objects);
		if (import->is_in_stack)
			g_array_append_val(import->held, held);
		else
			lines_skip(lines,
			           "has a size or a count that is no whole number below 2^63");
	} else if (import->is_in_stack && text_indent(whole) &&
	           !text_starts_with(line, "addr = ")) {
		listed_stack_add(import->stack, line);
	}
}

static void add_notes(const Import *import, Profile *profile, const char *name)
{
	g_autofree char *last = g_strdup_printf("%s has %s reports, of which the last is read",
	                                        name, format_count(import->reports).text);
	g_autofree char *largest = g_strdup_printf(
		"%s lists only the largest stacks, so more may be in use; memleak -T lists more",
		name);

	if (import->reports > 1)
		quality_add_note(&profile->quality, last);
	if (import->held->len == import->most)
		quality_add_note(&profile->quality, largest);
}

static bool read_memleak(const ByteSource *source, Profile *profile, GError **error)
{
	g_autoptr(ListedStack) stack = listed_stack_new(profile);
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Held));
	MetricName bytes = metric_held_name(UNIT_BYTES), count = metric_held_name(UNIT_COUNT);
	MetricId space = profile_add_metric(profile, bytes.name, bytes.unit);
	MetricId objects = profile_add_metric(profile, count.name, count.unit);
	Import import = { stack, .held = all };
	g_auto(Lines) lines;

	lines_init(&lines, source);
	for (Text line; listing_next_line(&lines, &line);)
		add_line(&import, &lines, line);
	end_stack(&import);
	for (guint i = 0; i < all->len; i++) {
		const Held *held = &g_array_index(all, Held, i);
		MetricValue values[] = { { space, held->bytes }, { objects, held->objects } };

		profile_observe(profile, &(Observation){ .sample.stack = held->stack,
		                                         .values = values,
		                                         .value_count = G_N_ELEMENTS(values) });
	}
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = space;
	add_notes(&import, profile, source->name);
	return lines_finish(&lines, profile, all->len, "stacks", error) &&
	       (all->len || fail(error, ERROR_ABSENT,
	                         "%s is memleak's output, and its last report lists nothing in use",
	                         source->name));
}

const Importer memleak_importer = {
	.name = "memleak reports",
	.recognizes = recognizes,
	.read = read_memleak,
};
