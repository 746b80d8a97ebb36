#include "converter/profile/resident.h"

#include "common/base/clock.h"

enum { MAX_POINTS = 1 << 18, POINTS_PER_PROCESS = 8 }; /* whichever gives more */

static void clear_process(void *process)
{
	g_array_unref(((ResidentProcess *)process)->points);
}

void resident_init(Resident *resident)
{
	*resident = (Resident){
		.processes = g_array_new(FALSE, FALSE, sizeof(ResidentProcess)),
		.run_ends = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
	};
	g_array_set_clear_func(resident->processes, clear_process);
	interner_init(&resident->keys, sizeof(ResidentKey));
}

void resident_clear(Resident *resident)
{
	g_array_unref(resident->processes);
	g_hash_table_unref(resident->run_ends);
	interner_clear(&resident->keys);
}

static SizePoint *point_at(const GArray *points, guint index)
{
	return &g_array_index(points, SizePoint, index);
}

static int compare_times(const void *left, const void *right)
{
	const SizePoint *a = left, *b = right;

	return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* Keeps the first point, and the highest and the last of each stretch. */
static void thin(GArray *points, int64_t stretch_ns)
{
	guint kept = MIN(points->len, 1);

	for (guint first = kept, end; first < points->len; first = end) {
		int64_t stretch = point_at(points, first)->time_ns / stretch_ns;
		guint peak = first;

		for (end = first;
		     end < points->len && point_at(points, end)->time_ns / stretch_ns == stretch;
		     end++)
			peak = point_at(points, end)->bytes >= point_at(points, peak)->bytes ? end
			                                                                     : peak;
		*point_at(points, kept++) = *point_at(points, peak);
		if (peak != end - 1)
			*point_at(points, kept++) = *point_at(points, end - 1);
	}
	g_array_set_size(points, kept);
}

static void make_room(Resident *resident)
{
	size_t most = MAX(MAX_POINTS, POINTS_PER_PROCESS * (size_t)resident->processes->len);

	if (resident->point_count <= most)
		return;
	for (resident->stretch_ns = resident->stretch_ns ?: NS_PER_SECOND;;
	     resident->stretch_ns = add_saturating(resident->stretch_ns, resident->stretch_ns)) {
		resident->point_count = 0;
		for (guint i = 0; i < resident->processes->len; i++) {
			GArray *points = resident_process(resident, i)->points;

			g_array_sort(points, compare_times);
			thin(points, resident->stretch_ns);
			resident->point_count += points->len;
		}
		if (resident->point_count <= most / 4 * 3)
			return;
	}
}

void resident_add(Resident *resident, ResidentKey key, uint64_t run_id, SizePoint point,
                  int64_t from_ns)
{
	bool is_new;
	uint32_t id = interner_add(&resident->keys, &key, &is_new);

	if (is_new)
		g_array_append_vals(
			resident->processes,
			&(ResidentProcess){
				key, .points = g_array_new(FALSE, FALSE, sizeof(SizePoint)) },
			1);
	ResidentProcess *process = resident_process(resident, id - 1);

	if (point.time_ns >= process->latest.time_ns) {
		process->latest = point;
		process->run_id = run_id;
	}
	if (point.time_ns >= from_ns) {
		g_array_append_val(process->points, point);
		resident->point_count++;
		make_room(resident);
	} else if (point.time_ns >= process->earlier.time_ns) {
		process->earlier = point;
	}
}

void resident_extend_run(Resident *resident, uint64_t run_id, int64_t end_ns)
{
	int64_t *known_ns = g_hash_table_lookup(resident->run_ends, &run_id);

	if (known_ns)
		*known_ns = MAX(*known_ns, end_ns);
	else
		g_hash_table_insert(resident->run_ends, g_memdup2(&run_id, sizeof run_id),
		                    g_memdup2(&end_ns, sizeof end_ns));
}

static void settle_process(const Resident *resident, ResidentProcess *process, int64_t start_ns,
                           int64_t end_ns)
{
	const int64_t *run_end_ns = g_hash_table_lookup(resident->run_ends, &process->run_id);
	GArray *points = process->points;

	if (!run_end_ns || *run_end_ns < start_ns)
		return;
	if (process->earlier.bytes)
		g_array_prepend_vals(points, &(SizePoint){ start_ns, process->earlier.bytes }, 1);
	if (process->latest.bytes && *run_end_ns < end_ns)
		g_array_append_vals(points, &(SizePoint){ *run_end_ns + 1, 0 }, 1);
	g_array_sort(points, compare_times);
	for (guint i = 0; i < points->len; i++) {
		int64_t bytes = point_at(points, i)->bytes;

		process->first_bytes = process->first_bytes ?: bytes;
		process->peak_bytes = MAX(process->peak_bytes, bytes);
		process->last_bytes = bytes ?: process->last_bytes;
	}
}

/* The order in which they were read must not show. */
static int compare_peaks(const void *left, const void *right)
{
	const ResidentProcess *a = left, *b = right;

	if (a->peak_bytes != b->peak_bytes)
		return a->peak_bytes < b->peak_bytes ? 1 : -1;
	if (a->key.host != b->key.host)
		return a->key.host < b->key.host ? -1 : 1;
	if (a->key.pid != b->key.pid)
		return a->key.pid < b->key.pid ? -1 : 1;
	return compare_times(&a->latest, &b->latest);
}

void resident_settle(Resident *resident, int64_t start_ns, int64_t end_ns, const Interner *kept)
{
	guint count = 0;

	for (guint i = 0; i < resident->processes->len; i++) {
		ResidentProcess *process = resident_process(resident, i);

		if (!kept ||
		    interner_find(kept, &(ResidentKey){ process->key.host, process->key.pid, 0 }))
			settle_process(resident, process, start_ns, end_ns);
		count += process->peak_bytes > 0;
	}
	g_array_sort(resident->processes, compare_peaks);
	g_array_set_size(resident->processes, count);
}

static void add_changes(GArray *changes, const GArray *points)
{
	for (guint i = 0; i < points->len; i++) {
		SizePoint change = *point_at(points, i);

		change.bytes -= i ? point_at(points, i - 1)->bytes : 0;
		if (change.bytes)
			g_array_append_val(changes, change);
	}
}

GArray *resident_sum(const Resident *resident, const ResidentKey *only, int64_t stretch_ns)
{
	GArray *points = g_array_new(FALSE, FALSE, sizeof(SizePoint));
	int64_t bytes = 0;
	guint count = 0;

	for (guint i = 0; i < resident->processes->len; i++) {
		const ResidentProcess *process = resident_process(resident, i);

		if (!only || (process->key.host == only->host && process->key.pid == only->pid))
			add_changes(points, process->points);
	}
	g_array_sort(points, compare_times);
	for (guint i = 0; i < points->len; i++) {
		SizePoint change = *point_at(points, i);

		bytes = add_saturating(bytes, change.bytes);
		if (i + 1 == points->len || point_at(points, i + 1)->time_ns != change.time_ns)
			*point_at(points, count++) = (SizePoint){ change.time_ns, MAX(bytes, 0) };
	}
	thin(g_array_set_size(points, count), MAX(stretch_ns, 1));
	return points;
}
