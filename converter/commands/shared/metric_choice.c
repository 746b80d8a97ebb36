#include "converter/commands/shared/metric_choice.h"

#include "common/base/error.h"

typedef struct {
	const char *name;
	GArray *metrics; /* of MetricId: those that it added to */
} Contribution;

static void contribution_clear(void *contribution)
{
	g_array_unref(((Contribution *)contribution)->metrics);
}

void metric_choice_clear(MetricChoice *choice)
{
	g_clear_pointer(&choice->inputs, g_array_unref);
	g_clear_pointer(&choice->sums, g_array_unref);
}

void metric_choice_add_input(MetricChoice *choice, const Profile *profile, const char *name)
{
	Contribution input = { name, g_array_new(FALSE, FALSE, sizeof(MetricId)) };

	if (!choice->inputs) {
		choice->inputs = g_array_new(FALSE, FALSE, sizeof(Contribution));
		g_array_set_clear_func(choice->inputs, contribution_clear);
		choice->sums = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	}
	g_array_set_size(choice->sums, profile->metrics->len);
	for (MetricId id = 0; id < profile->metrics->len; id++) {
		const Metric *metric = profile_metric(profile, id);
		uint64_t *sum = &g_array_index(choice->sums, uint64_t, id);
		uint64_t now = (uint64_t)metric->gains - (uint64_t)metric->losses;

		if (now != *sum)
			g_array_append_val(input.metrics, id);
		*sum = now;
	}
	g_array_append_val(choice->inputs, input);
}

static bool is_shown(const Profile *profile, const Contribution *input)
{
	for (guint i = 0; i < input->metrics->len; i++) {
		MetricId id = g_array_index(input->metrics, MetricId, i);

		/* A later input may have brought `wall`, which takes in all `cpu`. */
		if (id == profile->default_metric ||
		    (id == profile_role_metric(profile, METRIC_CPU) &&
		     profile->default_metric == profile_role_metric(profile, METRIC_WALL)))
			return true;
	}
	return !input->metrics->len;
}

static bool all_have(const Profile *profile, MetricTopic topic)
{
	return !(profile->recordings.lacking_topics & 1U << topic);
}

static void note_hidden_inputs(const MetricChoice *choice, Profile *profile)
{
	/* What is in use joins the profile only after the last input. */
	if (profile_metric(profile, profile->default_metric)->topic == TOPIC_HELD &&
	    all_have(profile, TOPIC_HELD))
		return;
	for (guint i = 0; choice->inputs->len > 1 && i < choice->inputs->len; i++) {
		const Contribution *input = &g_array_index(choice->inputs, Contribution, i);

		if (is_shown(profile, input))
			continue;
		g_autofree char *note = g_strdup_printf(
			"%s has no '%s', so it is left out; --metric %s shows it", input->name,
			profile_metric_name(profile, profile->default_metric),
			profile_metric_name(profile, g_array_index(input->metrics, MetricId, 0)));
		quality_add_note(&profile->quality, note);
	}
}

/* Neither a higher rate nor recorded waits may make one of the inputs look busier. */
static void choose_fair_metric(Profile *profile)
{
	const Recordings *all = &profile->recordings;
	MetricId cpu = profile_role_metric(profile, METRIC_CPU);
	bool is_count = profile->default_metric == profile_role_metric(profile, METRIC_SAMPLES);
	bool is_time = profile->default_metric == cpu ||
	               profile->default_metric == profile_role_metric(profile, METRIC_WALL);

	if (all->some_have_waits && all->some_lack_waits && cpu != NO_METRIC &&
	    (is_count || is_time)) {
		profile->default_metric = cpu;
		quality_add_first_note(&profile->quality,
		                       "only some of the recordings have waits, so the default "
		                       "metric is cpu; --metric wall adds the waits");
	} else if (is_count && all->differ_in_rate && all->some_lack_cpu) {
		quality_add_first_note(&profile->quality,
		                       "the inputs were sampled at different rates, and not all "
		                       "have CPU time, so the faster ones weigh more");
	} else if (is_count && all->differ_in_rate) {
		profile->default_metric = cpu;
	}
}

static bool has_values(const Profile *profile, MetricId metric)
{
	return metric_has_values(profile_metric(profile, metric));
}

static void prefer_declared_to_empty(Profile *profile)
{
	for (MetricId id = 0; id < profile->metrics->len; id++)
		if (!has_values(profile, profile->default_metric) &&
		    profile_metric(profile, id)->is_declared && has_values(profile, id))
			profile->default_metric = id;
}

/* What --heap or --event has asked for, unless that would hide an input or show nothing. */
static MetricId find_asked_metric(const Profile *profile)
{
	for (MetricTopic topic = TOPIC_HELD; topic > TOPIC_ANY; topic--)
		for (MetricId id = 0; all_have(profile, topic) && id < profile->metrics->len; id++)
			if (profile_metric(profile, id)->topic == topic &&
			    has_values(profile, id) &&
			    (topic == TOPIC_EVENT ||
			     profile_metric(profile, id)->unit_kind == UNIT_BYTES))
				return id;
	return NO_METRIC;
}

/* A slice can lack the samples for whose sake its originals showed that metric. */
static MetricId find_kept_metric(const MetricChoice *choice, const Profile *profile)
{
	if (!profile->slice_metric || choice->inputs->len > 1)
		return NO_METRIC;
	return profile_find_metric(profile, profile_string(profile, profile->slice_metric));
}

static void note_other_metrics(Profile *profile)
{
	g_autoptr(GString) note = g_string_new(NULL);

	for (MetricId id = 0; id < profile->metrics->len; id++)
		if (id != profile->default_metric && has_values(profile, id))
			g_string_append_printf(note, "%s%s",
			                       note->len ? ", " : "--metric also takes ",
			                       profile_metric_name(profile, id));
	if (note->len)
		quality_add_note(&profile->quality, note->str);
}

bool metric_choice_settle(const MetricChoice *choice, Profile *profile, const char *name,
                          GError **error)
{
	if (!profile->metrics->len)
		profile_add_standard_metric(profile, METRIC_SAMPLES);
	if (profile->default_metric == NO_METRIC)
		profile->default_metric = 0;
	MetricId asked = choice->keeps_to_time ? NO_METRIC : find_asked_metric(profile);
	MetricId kept = find_kept_metric(choice, profile);

	if (kept != NO_METRIC && !choice->keeps_to_time)
		asked = profile_metric(profile, kept)->topic ? kept : NO_METRIC;

	if (name) {
		profile->default_metric = profile_find_metric(profile, name);
	} else if (asked != NO_METRIC) {
		profile->default_metric = asked;
		note_other_metrics(profile);
	} else {
		prefer_declared_to_empty(profile);
		choose_fair_metric(profile);
		if (kept != NO_METRIC && !profile_metric(profile, kept)->topic)
			profile->default_metric = kept;
	}
	if (profile->default_metric != NO_METRIC) {
		const Metric *shown = profile_metric(profile, profile->default_metric);

		if (shown->is_declared)
			quality_judge(&profile->quality, shown->name);
		note_hidden_inputs(choice, profile);
		return true;
	}

	g_autoptr(GString) names = g_string_new(NULL);
	for (MetricId id = 0; id < profile->metrics->len; id++)
		g_string_append_printf(names, "%s%s", id ? ", " : "",
		                       profile_metric_name(profile, id));
	return fail(error, ERROR_USAGE, "--metric: the input has no '%s'; choose from %s", name,
	            names->str);
}
