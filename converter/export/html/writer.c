/* The numbers of the report's columns, in LEB128, and the texts of its head, cut to size. */
#include "common/base/text.h"
#include "converter/export/html/parts.h"

enum { LONGEST_UNFOLDED = 200 };

void report_add_number(ReportWriter *writer, uint64_t number)
{
	uint8_t bytes[10];
	guint size = 0;

	for (; number > 0x7f; number >>= 7)
		bytes[size++] = number | 0x80;
	bytes[size++] = number;
	g_byte_array_append(writer->numbers, bytes, size);
}

void report_add_pairs(ReportWriter *writer, const Interner *pairs, uint32_t first_id)
{
	for (int field = 0; field < 2; field++)
		for (uint32_t id = first_id; id <= pairs->count; id++)
			report_add_number(writer,
			                  ((const uint32_t *)interner_key(pairs, id))[field]);
}

/* Puts … for what is inside the outermost <>, so that a C++ function's own name survives a cut. */
static void fold_templates(GString *name)
{
	g_autoptr(GString) folded = g_string_new(NULL);
	const char *copied = name->str, *opened = NULL;
	size_t depth = 0;

	for (const char *at = name->str; *at; at++) {
		if (*at == '<' && !depth++)
			opened = at + 1;
		if (*at == '>' && depth && !--depth && at - opened > LONGEST_UNFOLDED) {
			g_string_append(g_string_append_len(folded, copied, opened - copied), "…");
			copied = at;
		}
	}
	g_string_assign(name, g_string_append(folded, copied)->str);
}

void report_put_text(ReportWriter *writer, const char *key, const char *text)
{
	g_autoptr(GString) printable = g_string_new(NULL);
	g_autofree char *whole = text_printable(text);

	g_string_assign(printable, whole);
	if (printable->len > REPORT_MAX_TEXT_BYTES)
		fold_templates(printable);
	if (printable->len > REPORT_MAX_TEXT_BYTES) {
		const char *start = printable->str;
		const char *end = g_utf8_find_prev_char(start, start + REPORT_MAX_TEXT_BYTES + 1);

		g_string_append(g_string_truncate(printable, end - start), "…");
	}
	json_put_text(writer->json, key, printable->str);
}

void report_put_format(ReportWriter *writer, const char *key, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	report_put_text(writer, key, text);
}
