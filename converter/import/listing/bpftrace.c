/*
 * Imports the maps that bpftrace prints. An entry is "@name[KEY]: VALUE", whose key goes on over
 * the lines of its stacks. A histogram's rows follow its entry. All other lines are the script's
 * own.
 */
#include "converter/import/importer.h"
#include "converter/import/listing/bpftrace_key.h"
#include "converter/import/listing/line.h"

typedef enum { OUTSIDE, IN_KEY, IN_HISTOGRAM } Place;

typedef struct {
	Lines *lines;
	Maps *maps;
	Place place;
	GString *name;
	GString *key;
	GString *last_name; /* empty unless an entry came last */
	int64_t events;     /* of the histogram */
	bool has_buckets;
	bool is_at_exit; /* where each map is printed once, after two blank lines */
	Beginning beginning;
} Import;

static bool recognizes(const uint8_t *start, size_t size)
{
	return listing_matches("^Attach(ing|ed) \\d+ probes?(\\.\\.\\.)?$|"
	                       "^ *@\\w*\\[((.*,)?$|.*\\]:( -?\\d+)?$)",
	                       start, size);
}

static void add_entry(Import *import, const char *suffix, int64_t value, int64_t rank)
{
	PrintedEntry entry = { import->key->str, value, rank, import->beginning };

	g_string_assign(import->last_name, import->name->str);
	if (!maps_add(import->maps, g_string_append(import->name, suffix)->str, &entry))
		lines_skip(import->lines, TOO_MANY_MAPS);
}

/* "count 2, average 7, total 14", or later "{ .count = 2, .average = 7, .total = 14 }" */
static bool find_statistic(Text text, const char *name, int64_t *value)
{
	const char *at = memmem(text.start, text.size, name, strlen(name));

	if (!at)
		return false;
	text = text_trimmed(text_between(at + strlen(name), text_end(text)));
	listing_drop_prefix(&text, "=");
	Text word = text_take_first_word(&text);

	text_drop_suffix(&word, ",");
	return listing_parse_number(word, value);
}

static void add_value(Import *import, Text text)
{
	int64_t value, average;

	import->place = text.size ? OUTSIDE : IN_HISTOGRAM;
	import->events = import->has_buckets = 0;
	if (listing_parse_number(text, &value))
		add_entry(import, "", value, value);
	else if (find_statistic(text, "total ", &value) &&
	         find_statistic(text, "average ", &average))
		add_entry(import, TOTAL_SUFFIX, value, average);
	else if (text.size && key_has_stack(import->key->str))
		lines_skip(import->lines, "has a value that is no whole number below 2^63");
}

static const char *find_key_end(Text line)
{
	for (const char *at = text_end(line); at - line.start >= 2; at--)
		if (at[-2] == ']' && at[-1] == ':' && (at == text_end(line) || *at == ' '))
			return at - 2;
	return NULL;
}

static void add_key_line(Import *import, Text line)
{
	bool has_fields = !import->key->len || *line.start == ',' || *line.start == ']';
	const char *end = has_fields ? find_key_end(line) : NULL;

	if (!bpftrace_key_add_line(import->key, text_between(line.start, end ?: text_end(line)))) {
		lines_skip(import->lines, "makes a key longer than the limit of 16 MiB");
		import->place = OUTSIDE;
	} else if (end) {
		add_value(import, text_trimmed(text_between(end + strlen("]:"), text_end(line))));
	}
}

static void end_entry(Import *import)
{
	if (import->place == IN_KEY)
		lines_skip(import->lines, "ends a stack that has no value yet");
	else if (import->place == IN_HISTOGRAM && import->has_buckets)
		add_entry(import, COUNT_SUFFIX, import->events, import->events);
	import->place = OUTSIDE;
}

/* The size of "@name", if a bracket follows. */
static size_t measure_name(Text line)
{
	size_t size = 1;

	while (size < line.size && (g_ascii_isalnum(line.start[size]) || line.start[size] == '_'))
		size++;
	return *line.start == '@' && size < line.size && line.start[size] == '[' ? size : 0;
}

static void begin_entry(Import *import, Text line, size_t name_size, uint64_t blanks)
{
	g_string_append_len(g_string_truncate(import->name, 0), line.start, (gssize)name_size);
	g_string_truncate(import->key, 0);
	import->is_at_exit |= blanks >= 2;
	import->beginning = blanks >= 2 || !g_string_equal(import->name, import->last_name)
	                            ? BEGINS_SURELY
	                    : import->is_at_exit ? BEGINS_NEVER
	                                         : BEGINS_PERHAPS;
	import->place = IN_KEY;
	add_key_line(import, text_between(line.start + name_size + 1, text_end(line)));
}

static void add_line(Import *import, Text line, uint64_t blanks)
{
	size_t name_size = measure_name(line);
	int64_t count;

	if (import->place == IN_KEY && !name_size) {
		add_key_line(import, line);
		return;
	}
	if (import->place == IN_HISTOGRAM && listing_parse_bucket(line, &count)) {
		if (__builtin_add_overflow(import->events, count, &import->events))
			lines_skip(import->lines, "makes a histogram's count too large");
		import->has_buckets = true;
		return;
	}
	end_entry(import);
	if (name_size) {
		begin_entry(import, line, name_size, blanks);
		return;
	}
	g_string_truncate(import->last_name, 0);
	import->is_at_exit = *line.start == '@' && (import->is_at_exit || blanks >= 2);
	if (text_starts_with(line, "Attach") && text_holds(line, " probe"))
		maps_finish(import->maps);
}

static bool read_bpftrace(const ByteSource *source, Profile *profile, GError **error)
{
	g_autoptr(Maps) maps = maps_new(profile, source->name, true);
	g_autoptr(GString) name = g_string_new(NULL), key = g_string_new(NULL);
	g_autoptr(GString) last_name = g_string_new(NULL);
	g_auto(Lines) lines;
	Import import = { &lines, maps, OUTSIDE, name, key, .last_name = last_name };
	uint64_t last_line = 0;

	lines_init(&lines, source);
	for (Text line; listing_next_line(&lines, &line); last_line = lines.number)
		add_line(&import, text_trimmed(line), lines.number - last_line - 1);
	end_entry(&import);
	uint64_t kept = maps_finish(maps);

	return lines_finish(&lines, profile, kept, "stacks", error) &&
	       (kept || (maps_check_none_left_out(maps, error) &&
	                 bpftrace_refuse_stackless(source->name, error)));
}

const Importer bpftrace_importer = {
	.name = "bpftrace maps",
	.recognizes = recognizes,
	.read = read_bpftrace,
};
