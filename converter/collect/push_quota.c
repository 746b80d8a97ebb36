#include "converter/collect/push_quota.h"

#include "common/base/clock.h"
#include "common/base/log.h"
#include "converter/profile/label_quota.h"

#define AGE_NS (3600 * NS_PER_SECOND)

/* Past the others, for sets whose values are all OTHER_LABEL_VALUE. */
enum { SPARE_SETS = 16 };

struct PushQuota {
	LabelQuota *places;
	int64_t aged_ns;
	bool has_warned;
};

PushQuota *push_quota_new(void)
{
	return g_memdup2(&(PushQuota){ .places = label_quota_new() }, sizeof(PushQuota));
}

void push_quota_free(PushQuota *quota)
{
	if (!quota)
		return;
	label_quota_free(quota->places);
	g_free(quota);
}

static bool admit_set(PushQuota *quota, uint64_t owner, const char **labels, unsigned most)
{
	uint64_t sets = ~owner, id = sets;

	for (const char **label = labels; *label; label += 2)
		if (*label[1])
			id = label_quota_id(label_quota_id(id, label[0]), label[1]);
	return label_quota_admit(quota->places, sets, id, most);
}

static void replace_values(const char **labels, const char *value)
{
	for (const char **label = labels; *label; label += 2)
		if (*label[1])
			label[1] = value;
}

static void warn(PushQuota *quota, const char *process, const char *host)
{
	if (!quota->has_warned)
		log_warning(
			"%s on %s has more labels than Pyroscope should get series for, so it gets "
			"the rest as %s; the stored traces have them all",
			process, host, OTHER_LABEL_VALUE);
	quota->has_warned = true;
}

/* These say which service a series is of, and that is not for a goroutine to change. */
static bool is_reserved(const char *key)
{
	return g_str_equal(key, "service_name") || g_str_equal(key, "process");
}

void push_quota_limit_labels(const Profile *profile, Thread thread, const char **labels,
                             void *context)
{
	const char *host = profile_string(profile, thread.host);
	const char *process = profile_string(profile, thread.process_name);
	uint64_t owner = label_quota_id(label_quota_id(0, host), process);
	PushQuota *quota = context;

	for (const char **label = labels; *label; label += 2) {
		const char *value = is_reserved(label[0]) ? "" : label[1];

		label[1] = label_quota_value(quota->places, owner, label[0], value,
		                             PUSH_MAX_RUNTIME_KEYS, PUSH_MAX_RUNTIME_VALUES);
		if (*value && label[1] != value)
			warn(quota, process, host);
	}
	if (admit_set(quota, owner, labels, PUSH_MAX_RUNTIME_SETS))
		return;
	warn(quota, process, host);
	replace_values(labels, OTHER_LABEL_VALUE);
	if (!admit_set(quota, owner, labels, PUSH_MAX_RUNTIME_SETS + SPARE_SETS))
		replace_values(labels, "");
}

void push_quota_age(PushQuota *quota, int64_t now_ns)
{
	if (quota->aged_ns && now_ns - quota->aged_ns < AGE_NS)
		return;
	quota->aged_ns = now_ns;
	label_quota_age(quota->places);
}
