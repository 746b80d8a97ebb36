#include "converter/transform/host_watch.h"

#include "converter/profile/fleet.h"

struct HostWatch {
	Profile *profile;
	char **compared; /* a key and a value, or NULL */
	bool keeps_timeline;
	GPtrArray *hosts; /* of HostTime by LabelSetId; NULL until it is needed */
	unsigned sighted_hosts;
	bool compares_services;
};

static bool has_other_value(const HostWatch *watch, LabelSetId set)
{
	const Profile *profile = watch->profile;

	return watch->compared &&
	       !g_str_equal(profile_string(profile,
	                                   profile_label_value(profile, set, watch->compared[0])),
	                    watch->compared[1]);
}

static HostTime *host_of(HostWatch *watch, LabelSetId set)
{
	Profile *profile = watch->profile;

	if (set >= watch->hosts->len)
		g_ptr_array_set_size(watch->hosts, (int)set + 1);
	if (!watch->hosts->pdata[set]) {
		HostTime *host = host_times_of(profile->host_times,
		                               profile_label_value(profile, set, HOST_LABEL));

		host->has_other_values |= has_other_value(watch, set);
		watch->hosts->pdata[set] = host;
	}
	return watch->hosts->pdata[set];
}

static void see(const Observation *observation, SampleId sample, void *context)
{
	HostWatch *watch = context;
	Profile *profile = watch->profile;
	HostTime *host = host_of(watch, observation->sample.labels);
	int64_t end_ns = observation->is_off_timeline ? 0 : MAX(observation->time_ns, 0);
	/* What --focus took from a slice still shows when its owner was there. */
	bool is_sighting = sample || (observation->shadow == SHADOW_OF_DROPPED &&
	                              selection_accepts(profile, observation->sample));

	host->has_other_labels |=
		profile->fleet.is_by_unit || (!is_sighting && profile->fleet.is_by_labels);
	if (!is_sighting)
		return;
	host->has_other_values |= watch->compares_services;
	watch->sighted_hosts += !host->sightings;
	host_times_see(profile->host_times, host,
	               (Period){ end_ns - CLAMP(observation->duration_ns, 0, end_ns), end_ns });
	/* Other importers may count on the timeline that they began with. */
	if (watch->sighted_hosts > MOST_HOSTS_WITH_TIMELINE && !watch->keeps_timeline &&
	    profile->host_times->is_trace)
		g_clear_pointer(&profile->timeline, timeline_free);
}

/* Services come and go under one agent, even where none of the others' samples are read. */
static bool names_service(const char *label)
{
	return g_str_has_prefix(label, UNIT_LABEL "=") ||
	       g_str_has_prefix(label, CONTAINER_LABEL "=");
}

void host_watch_note_choice(Fleet *fleet, const SampleFilterOptions *filter)
{
	fleet->is_chosen = filter->pids || filter->threads || filter->labels;
	fleet->is_by_labels = filter->labels;
	for (char **label = filter->labels; label && *label; label++)
		fleet->is_by_unit |= names_service(*label);
}

HostWatch *host_watch_new(Profile *profile, const SampleFilterOptions *filter, bool keeps_timeline)
{
	HostWatch *watch = g_new(HostWatch, 1);

	*watch = (HostWatch){ profile,
		              filter->compared ? g_strsplit(filter->compared, "=", 2) : NULL,
		              keeps_timeline, .hosts = g_ptr_array_new() };
	watch->compares_services = filter->compared && names_service(filter->compared);
	profile->host_times = host_times_new();
	profile->onlooker = (Onlooker){ see, watch };
	return watch;
}

void host_watch_free(HostWatch *watch)
{
	if (!watch)
		return;
	watch->profile->onlooker = (Onlooker){ 0 };
	g_strfreev(watch->compared);
	g_ptr_array_unref(watch->hosts);
	g_free(watch);
}
