#include "tests/unit/unit.h"

#include "converter/profile/label_quota.h"

static const char *value_of(LabelQuota *quota, const char *key, const char *value)
{
	return label_quota_value(quota, 1, key, value, 1, 2);
}

TEST(a_place_is_kept_until_it_has_been_idle_for_a_whole_age)
{
	LabelQuota *quota = label_quota_new();

	assert_string_equal(value_of(quota, "route", "idle"), "idle");
	for (int age = 0; age < 2; age++) {
		assert_string_equal(value_of(quota, "route", "busy"), "busy");
		assert_string_equal(value_of(quota, "route", "late"), OTHER_LABEL_VALUE);
		assert_string_equal(value_of(quota, "user", "7"), "");
		label_quota_age(quota);
	}
	assert_string_equal(value_of(quota, "route", "late"), "late");
	assert_string_equal(value_of(quota, "route", "busy"), "busy");
	assert_string_equal(value_of(quota, "route", "idle"), OTHER_LABEL_VALUE);
	label_quota_free(quota);
}

RUN_TESTS(cmocka_unit_test(a_place_is_kept_until_it_has_been_idle_for_a_whole_age))
