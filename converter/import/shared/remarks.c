#include "converter/import/shared/remarks.h"

#include "common/base/error.h"
#include "common/base/units.h"

static char *describe_count(const Input *input, const char *what, uint64_t count)
{
	return g_strdup_printf("%s: %s: %s", input->name, what, format_count(count).text);
}

void remark_count(Profile *profile, const Input *input, const char *what, uint64_t count)
{
	g_autofree char *note = describe_count(input, what, count);

	if (count)
		quality_add_note(&profile->quality, note);
}

void remark_damage(Profile *profile, const Input *input, const char *what, uint64_t count)
{
	g_autofree char *description = describe_count(input, what, count);

	if (count)
		quality_add_gap(&profile->quality,
		                &(Gap){ .kind = GAP_DAMAGE, .description = description });
}

bool remark_on_end(Profile *profile, const GError *problem, uint64_t kept, const char *things,
                   GError **error)
{
	if (!problem)
		return true;
	if (!g_error_matches(problem, STACKTAP_ERROR, ERROR_CORRUPT))
		return fail(error, problem->code, "%s", problem->message);
	if (!kept)
		return fail(error, ERROR_CORRUPT,
		            "%s; no %s can be kept, so copy or record it again", problem->message,
		            things);
	g_autofree char *description = g_strdup_printf("%s; %s kept: %s", problem->message, things,
	                                               format_count(kept).text);
	quality_add_gap(&profile->quality,
	                &(Gap){ .kind = GAP_DAMAGE, .description = description });
	return true;
}
