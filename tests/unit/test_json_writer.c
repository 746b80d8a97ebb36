/* How each style of JSON spells what could break out of it. */
#include "tests/unit/unit.h"

#include "converter/streams/json_writer.h"

static void assert_spelling(JsonStyle style, const char *text, const char *expected)
{
	g_autoptr(GString) written = g_string_new(NULL);
	g_autoptr(JsonWriter) json = json_writer_new(written, style);

	json_put_text(json, NULL, text);
	assert_string_equal(written->str, expected);
}

TEST(texts_cannot_leave_their_string_or_steer_a_terminal)
{
	const char *text = "\"\\</a>&µ\x1b\xc2\x9b\xff";

	assert_spelling(JSON_PRINTABLE, text, "\"\\\"\\\\</a>&µ\\\\x1b\\\\x9b�\"");
	assert_spelling(JSON_IN_MARKUP, text,
	                "\"\\u0022\\u005c\\u003c/a\\u003e\\u0026µ\\u005cx1b\\u005cx9b�\"");
	assert_spelling(JSON_INDENTED, text, "\"\\\"\\\\</a>&µ\\u001B\\u009b�\"\n");
}

TEST(numbers_are_exact_and_lines_break_after_the_comma)
{
	g_autoptr(GString) written = g_string_new(NULL);
	g_autoptr(JsonWriter) json = json_writer_new(written, JSON_PRINTABLE);

	json_open_list(json, NULL);
	json_put_scaled(json, NULL, INT64_MIN, 9);
	json_put_scaled(json, NULL, 1500, 6);
	json_put_scaled(json, NULL, 0, 6);
	json_break_line(json);
	json_put_rounded(json, NULL, 2.0 / 3, 3);
	json_close_list(json);
	assert_string_equal(written->str, "[-9223372036.854775808,0.0015,0,\n0.667]");
}

RUN_TESTS(cmocka_unit_test(texts_cannot_leave_their_string_or_steer_a_terminal),
          cmocka_unit_test(numbers_are_exact_and_lines_break_after_the_comma))
