#include "converter/import/stk/index/revisits.h"

#include "common/base/fd.h"
#include "converter/import/shared/file_range.h"
#include "converter/import/stk/stk.h"
#include "converter/profile/fleet.h"

typedef struct {
	char *path;
	int64_t offset;
	int64_t end;
	StringId host;
	GArray *pids; /* of uint32_t; NULL if it is for a count */
} Revisit;

struct Revisits {
	Profile *profile;
	GArray *all;
};

static void revisit_clear(void *data)
{
	Revisit *revisit = data;

	g_free(revisit->path);
	g_clear_pointer(&revisit->pids, g_array_unref);
}

Revisits *revisits_new(Profile *profile)
{
	Revisits revisits = { profile, g_array_new(FALSE, FALSE, sizeof(Revisit)) };

	g_array_set_clear_func(revisits.all, revisit_clear);
	return g_memdup2(&revisits, sizeof revisits);
}

void revisits_free(Revisits *revisits)
{
	if (revisits)
		g_array_unref(revisits->all);
	g_free(revisits);
}

void revisits_add_count(Revisits *revisits, const char *path, const IndexSegment *segment)
{
	Revisit revisit = { g_strdup(path), segment->offset,
		            .end = segment->offset + segment->size };

	g_array_append_val(revisits->all, revisit);
}

void revisits_add_sizes(Revisits *revisits, const char *path, StringId host, const IndexPart *part)
{
	const Selection *selection = &revisits->profile->selection;
	Revisit revisit = {
		.offset = g_array_index(part->tables[INDEX_SEGMENTS], IndexSegment, 0).offset,
		.host = host
	};

	INDEX_FOR_EACH (IndexSegment, segment, part, INDEX_SEGMENTS)
		if (segment->covered.from_ns < selection->to_ns)
			revisit.end = segment->offset + segment->size;
	if (!revisit.end)
		return;
	revisit.path = g_strdup(path);
	revisit.pids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	INDEX_FOR_EACH (IndexResident, row, part, INDEX_RESIDENT)
		if (row->time_ns >= selection->from_ns)
			g_array_append_vals(revisit.pids, &(uint32_t){ row->pid }, 1);
	g_array_append_val(revisits->all, revisit);
}

static bool matters(const Profile *profile, const Revisit *revisit, const Interner *sampled)
{
	if (!revisit->pids)
		return profile->quality.lost;
	for (guint i = 0; i < revisit->pids->len; i++) {
		ResidentKey key = { revisit->host, g_array_index(revisit->pids, uint32_t, i), 0 };

		if (!profile->selection.may_accept || interner_find(sampled, &key))
			return true;
	}
	return false;
}

/* The importer only counts them, since the labels rule out their threads. */
static void count_sample(void *import, const StoredSample *sample)
{
	if (!sample->inventory)
		stk_add_sample(import, sample);
}

static void ignore_gap(G_GNUC_UNUSED void *context, G_GNUC_UNUSED const TraceGap *gap)
{
}

/* A file that the collector has deleted meanwhile adds nothing. */
static void make(Profile *profile, const Revisit *revisit)
{
	auto_fd int fd = fd_open_regular(revisit->path);
	ByteSource source =
		file_range_source(&(FileRange){ revisit->path, fd, revisit->offset, revisit->end });
	StkImport import;
	TraceVisitor all = stk_import_begin(&import, profile, revisit->path);
	TraceVisitor visitor = { { &import, .segment = all.records.segment,
		                   .sample = revisit->pids ? NULL : count_sample,
		                   .resident = revisit->pids ? all.records.resident : NULL },
		                 .block = all.block,
		                 .gap = ignore_gap };
	g_auto(BlockSet) seen;

	import.is_revisit = true;
	block_set_init(&seen);
	trace_read(&source, &seen, &visitor, &(uint64_t){ 0 }, NULL);
	stk_import_end(&import);
}

void revisits_make(Revisits *revisits)
{
	if (!revisits->all->len)
		return;
	g_auto(Interner) sampled = fleet_sampled_processes(revisits->profile);

	for (guint i = 0; i < revisits->all->len; i++)
		if (matters(revisits->profile, &g_array_index(revisits->all, Revisit, i), &sampled))
			make(revisits->profile, &g_array_index(revisits->all, Revisit, i));
}
