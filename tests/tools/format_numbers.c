/* Reads lines of "METRIC UNIT A B", and writes A as an amount, as a share of B, and its growth to
 * B. */
#include <stdio.h>

#include "converter/wording/amounts.h"

int main(void)
{
	g_autoptr(Profile) profile = profile_new();
	char line[256];

	while (fgets(line, sizeof line, stdin)) {
		g_auto(GStrv) words = g_strsplit(line, " ", 4);
		MetricId metric = profile_add_metric(profile, words[0], words[1]);
		double a = g_ascii_strtod(words[2], NULL), b = g_ascii_strtod(words[3], NULL);
		g_autofree char *amount = describe_amount(profile, metric, a);

		printf("%s\t%s\t%s\t%s\n", amount, format_share((uint64_t)a, (uint64_t)b).text,
		       format_growth(a, b).text, format_signed_amount(profile, metric, b - a).text);
	}
	return 0;
}
