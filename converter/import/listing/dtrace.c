/* Imports DTrace's aggregations. They have no names, so only their shapes tell them apart. */
#include "common/base/error.h"
#include "converter/import/importer.h"
#include "converter/import/listing/dtrace_lines.h"
#include "converter/import/listing/line.h"
#include "converter/import/listing/maps.h"

enum { FIELDS_FIRST = 1, FIELDS_LATER = 2, HISTOGRAM = 4, SHAPE_COUNT = 8 };

typedef struct {
	GString *key;
	unsigned shape;
	int64_t value;
	uint64_t blanks; /* before it */
	bool has_frames;
	bool is_too_long;
} Entry;

typedef struct {
	Lines *lines;
	Maps *maps;
	Entry entry;
	Entry last;      /* its key is empty unless an entry came last */
	bool holds_last; /* which may be a total that has no key, if the next is smaller */
	GString *fields; /* a line that waits for the next */
	uint64_t fields_blanks;
	LineKind last_kind;
	unsigned numbers[SHAPE_COUNT]; /* of the aggregations, from 1 */
	unsigned count;
} Import;

static bool recognizes(const uint8_t *start, size_t size)
{
#define FRAME "( {3,}|\\t)([^ `]+`\\S.*|0x[0-9a-f]+)\\n"
	return listing_matches("^CPU +ID +FUNCTION:NAME$|^dtrace: .* matched \\d+ probes?$|"
	                       "^" FRAME " *\\d+$|^(" FRAME "){3}|^ {14}[\\w.+-]+`\\w",
	                       start, size);
#undef FRAME
}

static void forget(Entry *entry)
{
	*entry = (Entry){ .key = g_string_truncate(entry->key, 0) };
}

static void add_to_maps(Import *import, const Entry *entry, Beginning beginning)
{
	unsigned *number = &import->numbers[entry->shape];

	*number = *number ?: ++import->count;
	g_autofree char *name = g_strdup_printf("aggregation%u", *number);

	if (!maps_add(import->maps, *number == 1 ? PLAIN_MAP_NAME : name,
	              &(PrintedEntry){ entry->key->str, entry->value, entry->value, beginning }))
		lines_skip(import->lines, TOO_MANY_MAPS);
}

static Beginning beginning_of(const Entry *entry, const Entry *last)
{
	if (!last->key->len)
		return BEGINS_SURELY;
	/* printa() begins with a blank line. With none, it is one stack in several processes. */
	bool is_set_off = entry->blanks > !(entry->shape & FIELDS_FIRST);

	return is_set_off || !g_string_equal(entry->key, last->key) ? BEGINS_PERHAPS : BEGINS_NEVER;
}

static void end_entry(Import *import, bool is_alone)
{
	Entry entry = import->entry, *last = &import->last;

	if (import->holds_last && last->value <= entry.value && last->shape == entry.shape)
		add_to_maps(import, last, BEGINS_SURELY);
	else if (import->holds_last)
		forget(last);
	import->holds_last = is_alone && !last->key->len;
	if (entry.is_too_long)
		lines_skip(import->lines, "ends a key that is longer than the limit of 16 MiB");
	else if (!import->holds_last)
		add_to_maps(import, &entry, beginning_of(&entry, last));
	import->entry = *last;
	*last = entry;
	forget(&import->entry);
}

/* They are padded with blanks. One blank may be within a string. */
static void add_fields(Entry *entry, Text text, unsigned shape)
{
	while ((text = text_trimmed(text)).size) {
		const char *end = memmem(text.start, text.size, "  ", 2) ?: text_end(text);

		entry->shape |= shape;
		entry->is_too_long |= !key_add_field(entry->key, text_between(text.start, end));
		text = text_between(end, text_end(text));
	}
}

static void settle_fields(Import *import, LineShape next)
{
	Entry *entry = &import->entry;
	Text line = { import->fields->str, import->fields->len };
	FieldsContext context = { import->fields_blanks, !entry->key->len,
		                  import->last.shape & FIELDS_FIRST };
	FieldsRole role = dtrace_fields_role(line, context, next);

	if (context.is_first)
		entry->blanks = context.blanks;
	line = text_trimmed(line);
	if (role == ROLE_FIELDS) {
		/* An empty stack before them leaves a blank line, as the start of a printing does.
		 */
		bool is_later =
			!context.is_first || (context.blanks && import->last.shape == FIELDS_LATER);

		add_fields(entry, line, is_later ? FIELDS_LATER : FIELDS_FIRST);
	} else if (role == ROLE_ROW) {
		import->holds_last = false;
		forget(&import->last);
	} else if (listing_parse_number(text_take_last_word(&line), &entry->value)) {
		add_fields(entry, line, FIELDS_LATER);
		if (!entry->key->len)
			key_add_field(entry->key, (Text){ "", 0 });
		end_entry(import, role == ROLE_ALONE);
	} else {
		lines_skip(import->lines, "follows a value that is not below 2^63");
		forget(entry);
	}
	g_string_truncate(import->fields, 0);
}

static void add_frame(Import *import, Text line, uint64_t blanks)
{
	Entry *entry = &import->entry;

	if (!entry->key->len)
		entry->blanks = blanks;
	if (blanks || import->last_kind != LINE_FRAME)
		entry->is_too_long |= !key_add_field(entry->key, (Text){ "", 0 });
	line = text_trimmed(line);
	/* jstack() marks a Java method that ran compiled, which is the same function. */
	if (text_holds(line, ")") && !text_holds(line, "`"))
		text_drop_suffix(&line, "*");
	/* With an empty module, an address is known for DTrace's. */
	g_autofree char *address = text_starts_with(line, "0x")
	                                   ? g_strdup_printf("`%.*s", (int)line.size, line.start)
	                                   : NULL;

	entry->is_too_long |=
		!key_add_frame(entry->key, address ? (Text){ address, strlen(address) } : line);
	entry->has_frames = true;
}

/* A run's end is such a line too. */
static void add_other_line(Import *import)
{
	if (import->entry.has_frames)
		lines_skip(import->lines,
		           "ends a stack that has no value, as an aggregation's has");
	import->holds_last = false;
	forget(&import->entry);
	forget(&import->last);
}

static void end_what_waits(Import *import, LineShape next)
{
	if (import->fields->len)
		settle_fields(import, next);
	if (import->entry.shape & HISTOGRAM && import->entry.has_frames)
		end_entry(import, false);
	else if (import->entry.shape & HISTOGRAM)
		forget(&import->entry);
}

static void add_line(Import *import, Text line, uint64_t blanks)
{
	LineShape shape = { dtrace_line_kind(line), blanks };
	int64_t count;

	if (import->entry.shape & HISTOGRAM && listing_parse_bucket(line, &count)) {
		if (__builtin_add_overflow(import->entry.value, count, &import->entry.value))
			lines_skip(import->lines, "makes a histogram's count too large");
		return;
	}
	end_what_waits(import, shape);
	if (shape.kind == LINE_FRAME) {
		add_frame(import, line, blanks);
	} else if (shape.kind == LINE_HISTOGRAM) {
		import->entry.shape |= HISTOGRAM;
	} else if (shape.kind != LINE_OTHER) {
		g_string_append_len(import->fields, line.start, (gssize)line.size);
		import->fields_blanks = blanks;
	} else if (!text_starts_with(line, "dtrace: ")) { /* its warnings may come at any time */
		add_other_line(import);
	}
	if (text_starts_with(line, "CPU ") && text_holds(line, "FUNCTION:NAME"))
		maps_finish(import->maps);
	import->last_kind = shape.kind;
}

static bool read_dtrace(const ByteSource *source, Profile *profile, GError **error)
{
	g_autoptr(Maps) maps = maps_new(profile, source->name, false);
	g_autoptr(GString) one = g_string_new(NULL), other = g_string_new(NULL);
	g_autoptr(GString) fields = g_string_new(NULL);
	g_auto(Lines) lines;
	Import import = { &lines, maps, .entry.key = one, .last.key = other, .fields = fields };
	uint64_t last_line = 0;

	lines_init(&lines, source);
	for (Text line; listing_next_line(&lines, &line); last_line = lines.number)
		add_line(&import, line, lines.number - last_line - 1);
	end_what_waits(&import, (LineShape){ LINE_OTHER, 0 });
	add_other_line(&import);
	uint64_t kept = maps_finish(maps);

	return lines_finish(&lines, profile, kept, "stacks", error) &&
	       (kept ||
	        fail(error, ERROR_ABSENT,
	             "%s is DTrace's output, but no aggregation in it has a stack as a key; "
	             "write one such as @[stack(), ustack()] = count()",
	             source->name));
}

const Importer dtrace_importer = {
	.name = "DTrace aggregations",
	.recognizes = recognizes,
	.read = read_dtrace,
};
