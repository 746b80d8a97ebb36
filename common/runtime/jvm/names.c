#include "common/runtime/jvm/names.h"

#include <glib.h>
#include <string.h>

#define LAMBDA "$$Lambda"

/* "+0x7f0c000a08" inside the JVM, and "/0x7f0c000a08" or "/1406718218" outside. */
static void cut_address(char *class)
{
	for (char *at = class; (at = strpbrk(at, "+/.")); at++)
		if (g_ascii_isdigit(at[1]) && !at[1 + strspn(at + 1, "0123456789abcdefx")]) {
			*at = '\0';
			return;
		}
}

char *java_method_name(const char *class, const char *method)
{
	g_autofree char *plain = g_strdup(class);

	cut_address(plain);
	char *number = g_strrstr(plain, LAMBDA "$");

	if (number) {
		number += strlen(LAMBDA);
		if (!number[1 + strspn(number + 1, "0123456789")])
			*number = '\0';
	}
	return g_strconcat(g_strdelimit(plain, "/", '.'), ".", method, NULL);
}
