/* --set-name: the profile's title. */
#include "common/base/error.h"
#include "converter/transform/transform.h"

static bool check_name(char *const *values, GError **error)
{
	return *transform_last_value(values) ||
	       fail(error, ERROR_USAGE, "--set-name: the name is empty; give one");
}

static bool set_name(Profile *profile, char *const *values, G_GNUC_UNUSED GError **error)
{
	profile->name = profile_add_string(profile, transform_last_value(values));
	return true;
}

const Transform set_name_transform = {
	.section = "Edit",
	.option = "set-name",
	.argument = "NAME",
	.help = "the profile's title",
	.check = check_name,
	.apply = set_name,
};
