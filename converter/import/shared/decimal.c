#include "converter/import/shared/decimal.h"

#include <glib.h>

enum { MAX_EXPONENT = 400 };

static const char *skip_digits(const char *text)
{
	while (g_ascii_isdigit(*text))
		text++;
	return text;
}

bool decimal_parse(const char *text, int scale, int64_t *value)
{
	const char *digit = text + (*text == '-');
	const char *point = skip_digits(digit);
	const char *end = *point == '.' ? skip_digits(point + 1) : point;
	gint64 exponent = 0;
	int64_t whole = 0;

	if (point == digit)
		return false;
	if (*end &&
	    (g_ascii_tolower(*end) != 'e' ||
	     !g_ascii_string_to_signed(end + 1, 10, -MAX_EXPONENT, MAX_EXPONENT, &exponent, NULL)))
		return false;
	for (int64_t left = point - digit + exponent + scale; left >= 0; left--) {
		digit += digit < end && *digit == '.';
		int next = digit < end ? *digit++ - '0' : 0;

		if (left ? __builtin_mul_overflow(whole, 10, &whole) ||
		                    __builtin_add_overflow(whole, next, &whole)
		         : __builtin_add_overflow(whole, next >= 5, &whole))
			return false;
	}
	*value = *text == '-' ? -whole : whole;
	return true;
}
