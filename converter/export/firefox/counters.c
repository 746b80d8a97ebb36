#include "converter/export/firefox/counters.h"

#include "converter/profile/firefox_format.h"

/* The viewer adds up changes, and takes the first for 0. So one of 0 comes first. */
static void put_samples(const Sequence *sequence, const GArray *points, JsonWriter *json)
{
	const SizePoint *point = (const SizePoint *)points->data;
	int64_t end_ns = MAX(sequence->profile->end_ns, point[points->len - 1].time_ns);

	json_open_object(json, "samples");
	json_put_int(json, "length", points->len + 2);
	json_open_list(json, "time");
	json_put_scaled(json, NULL, point->time_ns - sequence->origin_ns, FIREFOX_MS_SCALE);
	for (guint i = 0; i < points->len; i++)
		json_put_scaled(json, NULL, point[i].time_ns - sequence->origin_ns,
		                FIREFOX_MS_SCALE);
	json_put_scaled(json, NULL, end_ns - sequence->origin_ns, FIREFOX_MS_SCALE);
	json_close_list(json);
	json_open_list(json, "count");
	json_put_int(json, NULL, 0);
	for (guint i = 0; i < points->len; i++)
		json_put_int(json, NULL, point[i].bytes - (i ? point[i - 1].bytes : 0));
	json_put_int(json, NULL, 0);
	json_close_list(json);
	json_close_object(json);
}

/* A track that is of no one process, as under --group-by none, has the sum if it is the only one.
 */
static void put_counter(const FirefoxOwners *owners, uint32_t id, JsonWriter *json)
{
	const Sequence *sequence = owners->sequence;
	const Thread *process = interner_key(&owners->processes, id);
	ResidentKey key = { process->host, process->pid, 0 };
	bool is_all = !process->pid && sequence->tracks.list->len == 1;
	g_autoptr(GArray) points =
		resident_sum(&sequence->profile->resident, is_all ? NULL : &key, 0);

	if (!points->len)
		return;
	json_open_object(json, NULL);
	json_put_text(json, "name", "resident");
	json_put_text(json, "category", "Memory");
	json_put_text(json, "description", "Resident memory");
	json_put_text(json, "pid", owners->pids->pdata[id - 1]);
	json_put_int(json, "mainThreadIndex", g_array_index(owners->first_tracks, guint, id - 1));
	put_samples(sequence, points, json);
	json_close_object(json);
}

void firefox_counters_put(const FirefoxOwners *owners, JsonWriter *json)
{
	if (!owners->sequence->has_times || !owners->sequence->profile->resident.processes->len)
		return;
	json_open_list(json, "counters");
	for (uint32_t id = 1; id <= owners->processes.count; id++)
		put_counter(owners, id, json);
	json_close_list(json);
}
