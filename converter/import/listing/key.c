/* A key has a line for each field and each frame, whose first byte says which it is. */
#include "converter/import/listing/key.h"

#include "converter/import/listing/line.h"

enum { FIELD = '=', FRAME = '>' };

typedef struct {
	Text text;
	Text frames; /* their lines */
} Field;

static bool add_line(GString *key, char kind, Text text)
{
	text = text_trimmed(text);
	if (key->len + text.size > MAX_KEY_SIZE)
		return false;
	g_string_append_c(key, kind);
	g_string_append_len(key, text.start, (gssize)strnlen(text.start, text.size));
	g_string_append_c(key, '\n');
	return true;
}

bool key_add_field(GString *key, Text field)
{
	return add_line(key, FIELD, field);
}

bool key_add_frame(GString *key, Text frame)
{
	return add_line(key, FRAME, frame);
}

bool key_has_stack(const char *key)
{
	return strstr(key, (char[]){ '\n', FRAME, '\0' });
}

/* Without its first byte. */
static Text take_line(Text *lines)
{
	const char *end = memchr(lines->start, '\n', lines->size);
	Text line = text_between(lines->start + 1, end);

	*lines = text_between(end + 1, text_end(*lines));
	return line;
}

static unsigned split(const char *key, Field *fields)
{
	Text rest = { key, strlen(key) };
	unsigned count = 0;

	while (rest.size && count < MAX_KEY_FIELDS) {
		fields[count].text = take_line(&rest);
		const char *start = rest.start;

		while (rest.size && *rest.start == FRAME)
			take_line(&rest);
		fields[count].frames = text_between(start, rest.start);
		/* Each comma in a string makes a field, and those must leave room for the stacks.
		 */
		count += fields[count].frames.size || count < MAX_KEY_FIELDS / 2;
	}
	return count;
}

void key_find_kernel_fields(const char *key, KernelFields *kernel)
{
	Field fields[MAX_KEY_FIELDS];
	unsigned count = split(key, fields);
	uint64_t *bits = &kernel->by_field_count[count];

	for (unsigned i = 0; i < count; i++)
		while (fields[i].frames.size && !(*bits >> i & 1))
			*bits |=
				(uint64_t)listed_frame_parse(take_line(&fields[i].frames)).is_kernel
				<< i;
}

static void add_other_fields(Profile *profile, const Field *fields, unsigned count, Sample *sample)
{
	g_autoptr(GString) name = g_string_new(NULL);
	unsigned number = 0;

	for (unsigned i = 0; i < count; i++) {
		if (!fields[i].text.size)
			continue;
		g_autofree char *label = g_strdup_printf("key%u", ++number);
		g_autofree char *value = text_copy(fields[i].text);

		sample->labels = profile_add_label(profile, sample->labels, label, value);
		g_string_append_printf(name, "%s%s", name->len ? ", " : "", value);
	}
	StringId id = profile_add_string(profile, name->str);

	if (id)
		sample->thread =
			profile_add_thread(profile, (Thread){ .process_name = id, .name = id });
}

static void add_stacks(ListedStack *stack, Field *fields, unsigned count, uint64_t chosen)
{
	for (unsigned i = 0; i < count; i++)
		while (chosen >> i & 1 && fields[i].frames.size)
			listed_stack_add(stack, take_line(&fields[i].frames));
}

Sample key_to_sample(const char *key, const KernelFields *kernel, ListedStack *stack,
                     Profile *profile)
{
	Field fields[MAX_KEY_FIELDS];
	unsigned count = split(key, fields);
	Sample sample = { 0 };

	add_other_fields(profile, fields, count, &sample);
	add_stacks(stack, fields, count, kernel->by_field_count[count]);
	listed_stack_end_kernel(stack);
	add_stacks(stack, fields, count, ~kernel->by_field_count[count]);
	sample.stack = listed_stack_finish(stack, 0);
	return sample;
}
