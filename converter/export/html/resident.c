/* Resident sizes for the timeline: of all processes together, and of the largest ones. */
#include "converter/export/html/parts.h"
#include "converter/profile/fleet.h"

enum { MOST_PROCESSES = 100, STRETCHES_OF_ALL = 2000, STRETCHES_OF_ONE = 300 };

static void write_series(ReportWriter *writer, const Profile *profile, const ResidentKey *only,
                         int64_t stretches)
{
	g_autoptr(GArray) points = resident_sum(&profile->resident, only,
	                                        (profile->end_ns - profile->start_ns) / stretches);
	g_autofree char *pid = only ? g_strdup_printf("p%u", only->pid) : NULL;
	g_autofree char *key = only ? fleet_name_on_host(profile, pid, only->host) : NULL;

	json_open_object(writer->json, NULL);
	report_put_text(writer, "processKey", key ?: "");
	json_open_list(writer->json, "times");
	for (guint i = 0; i < points->len; i++)
		json_put_scaled(writer->json, NULL,
		                (g_array_index(points, SizePoint, i).time_ns - profile->start_ns) /
		                        NS_PER_MS,
		                3);
	json_close_list(writer->json);
	json_open_list(writer->json, "sizes");
	for (guint i = 0; i < points->len; i++)
		json_put_int(writer->json, NULL, g_array_index(points, SizePoint, i).bytes);
	json_close_list(writer->json);
	json_close_object(writer->json);
}

void report_write_resident(ReportWriter *writer, const Profile *profile, const ReportSlices *slices,
                           const ReportLimits *limits)
{
	guint count = slices->count ? profile->resident.processes->len : 0;

	json_put_int(writer->json, "residentCount", count);
	json_open_list(writer->json, "resident");
	if (count)
		write_series(writer, profile, NULL, STRETCHES_OF_ALL);
	for (guint i = 0; i < MIN(count, MIN(limits->threads, MOST_PROCESSES)); i++)
		write_series(writer, profile, &resident_process(&profile->resident, i)->key,
		             count == 1 ? STRETCHES_OF_ALL : STRETCHES_OF_ONE);
	json_close_list(writer->json);
}
