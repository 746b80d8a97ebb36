#include "agent/snapshot/triggers/sightings.h"

#include <inttypes.h>

#include "common/trace/decoder.h"

#define LONGEST_SILENCE_NS (600 * NS_PER_SECOND)
/* A waiting thread is written at least every 5 s. */
#define LONGEST_SILENCE_IN_CROWD_NS (8 * NS_PER_SECOND)

/* With more places than this, the finder begins anew and has to learn the threads' habits again. */
enum { MAX_PLACES = 1 << 18, CROWD_SIZE = 4096 };

struct Sightings {
	StallFinderConfig config;
	StallFinder *finder;
	TraceDecoder *decoder;
	const TraceSegment *segment; /* NULL after a block that could not be read */
	GArray *places;              /* of PlaceId by the segment's nodes */
	GHashTable *threads;         /* of SeenThread by TID */
	int64_t period_ns;
	int64_t unix_offset_ns;
	int64_t end_ns;
};

static void thread_free(void *pointer)
{
	SeenThread *thread = pointer;

	g_free(thread->process_name);
	g_free(thread->name);
	g_free(thread);
}

Sightings *sightings_new(const StallFinderConfig *config)
{
	Sightings sightings = { .config = *config,
		                .finder = stall_finder_new(config),
		                .decoder = trace_decoder_new(),
		                .places = g_array_new(FALSE, TRUE, sizeof(PlaceId)),
		                .threads = g_hash_table_new_full(NULL, NULL, NULL, thread_free) };

	return g_memdup2(&sightings, sizeof sightings);
}

void sightings_free(Sightings *sightings)
{
	if (!sightings)
		return;
	stall_finder_free(sightings->finder);
	trace_decoder_free(sightings->decoder);
	g_array_unref(sightings->places);
	g_hash_table_unref(sightings->threads);
	g_free(sightings);
}

static PlaceId descend(const Sightings *sightings, PlaceId parent, uint32_t frame_id)
{
	const TraceSegment *segment = sightings->segment;
	const StoredFrame *frame = &g_array_index(segment->frames, StoredFrame, frame_id);
	const StoredFunction *stored =
		&g_array_index(segment->functions, StoredFunction, frame->function);
	const TraceFunction *function = &stored->function;
	g_autofree char *address =
		*function->name
			? NULL
			: g_strdup_printf(
				  "%s+%" PRIx64,
				  g_array_index(segment->modules, TraceModule, stored->module).path,
				  function->start);

	return stall_places_add(stall_finder_places(sightings->finder), parent,
	                        address ?: function->name, function->file,
	                        frame->kind == TRACE_FRAME_KERNEL);
}

/* A node's parent comes before it. */
static PlaceId place_of(Sightings *sightings, uint32_t node)
{
	GArray *places = sightings->places;

	while (places->len <= node) {
		const StoredNode *next =
			&g_array_index(sightings->segment->nodes, StoredNode, places->len);
		PlaceId place = places->len ? descend(sightings,
		                                      g_array_index(places, PlaceId, next->parent),
		                                      next->frame)
		                            : 0;

		g_array_append_val(places, place);
	}
	return g_array_index(places, PlaceId, node);
}

static void show(const Sightings *sightings, uint32_t tid, const SeenThread *thread,
                 const Sighting *sighting)
{
	stall_finder_add(sightings->finder,
	                 &(SightedThread){ tid, thread->name, sightings->period_ns }, sighting);
}

/* What is left is where the wait would go on from. */
static void release_wait(void *tid, void *pointer, void *sightings)
{
	SeenThread *thread = pointer;

	if (!thread->is_held)
		return;
	show(sightings, GPOINTER_TO_UINT(tid), thread, &thread->wait);
	thread->is_held = false;
	thread->wait.from_ns = thread->wait.to_ns;
	thread->wait.sleeps = SLEEPS_NONE;
}

static void take_waker(Sightings *sightings, const StoredSample *sample)
{
	SeenThread *thread = sightings_thread(sightings, sample->woken_tid);

	if (!thread || !thread->is_waiting)
		return;
	thread->wait.to_ns = MAX(thread->wait.to_ns, sample->time_ns);
	thread->wait.ends_exactly = thread->is_held = true;
	release_wait(GUINT_TO_POINTER(sample->woken_tid), thread, sightings);
	thread->is_waiting = false;
}

static Sighting sighting_of(Sightings *sightings, const StoredSample *sample, Sleeps sleeps)
{
	Sighting sighting = sighting_of_wait(
		sample->time_ns, sample->kind == SAMPLE_CPU ? 0 : sample->weight, sleeps);

	sighting.place = place_of(sightings, sample->node);
	sighting.is_uninterruptible = sample->cause == CAUSE_UNINTERRUPTIBLE;
	sighting.posture = sample->kind == SAMPLE_CPU ? SEEN_RUNNING
	                   : sample->kind == SAMPLE_BLOCKED && sample->cause != CAUSE_THROTTLED
	                           ? SEEN_BLOCKED
	                           : SEEN_RUNNABLE;
	return sighting;
}

static bool continues_wait(const SeenThread *thread, const Sighting *next)
{
	return thread->is_held && next->sleeps == SLEEPS_NONE &&
	       next->place == thread->wait.place && next->posture == thread->wait.posture &&
	       next->to_ns >= thread->wait.to_ns;
}

static void take_sample(void *context, const StoredSample *sample)
{
	Sightings *sightings = context;
	const TraceThread *owner =
		&g_array_index(sightings->segment->threads, TraceThread, sample->thread);
	SeenThread *thread = sightings_thread(sightings, owner->tid);
	Sleeps sleeps = sample->sleeps;

	if (sample->kind == SAMPLE_WAKER)
		take_waker(sightings, sample);
	if (sample->kind > SAMPLE_RUNNABLE || !owner->tid)
		return;
	if (!thread || thread->pid != owner->pid) {
		thread = g_new(SeenThread, 1);
		*thread = (SeenThread){ .pid = owner->pid };
		g_hash_table_insert(sightings->threads, GUINT_TO_POINTER(owner->tid), thread);
		/* It continues nothing. */
		if (sleeps == SLEEPS_NONE || sleeps == SLEEPS_ONE)
			sleeps = SLEEPS_FEW;
	}
	if (g_strcmp0(thread->name, owner->name) != 0) {
		g_free(thread->name);
		g_free(thread->process_name);
		thread->name = g_strdup(owner->name);
		thread->process_name = g_strdup(owner->process_name);
	}
	Sighting sighting = sighting_of(sightings, sample, sleeps);

	thread->seen_ns = MAX(thread->seen_ns, sample->time_ns);
	if (continues_wait(thread, &sighting)) {
		thread->wait.to_ns = sighting.to_ns;
		return;
	}
	release_wait(GUINT_TO_POINTER(owner->tid), thread, sightings);
	thread->wait = sighting;
	thread->is_held = thread->is_waiting = sample->kind != SAMPLE_CPU;
	if (!thread->is_held)
		show(sightings, owner->tid, thread, &sighting);
}

static void begin_segment(void *context, const TraceSegment *segment)
{
	Sightings *sightings = context;

	sightings->segment = segment;
	sightings->period_ns = segment->origin.period_ns;
	sightings->unix_offset_ns = segment->start_ns - segment->start_monotonic_ns;
	g_array_set_size(sightings->places, 0);
}

static void cover(void *context, int64_t from_ns, int64_t to_ns)
{
	Sightings *sightings = context;

	stall_finder_cover(sightings->finder, from_ns, to_ns);
	sightings->end_ns = to_ns;
}

static void begin_anew(Sightings *sightings)
{
	stall_finder_free(sightings->finder);
	sightings->finder = stall_finder_new(&sightings->config);
	g_hash_table_remove_all(sightings->threads);
}

void sightings_add_block(Sightings *sightings, GBytes *block)
{
	const RecordVisitor visitor = { sightings, begin_segment, .sample = take_sample,
		                        .covered = cover };
	const uint8_t *bytes = g_bytes_get_data(block, NULL);
	BlockHeader header;
	int64_t start_ns;

	if (block_header_parse(bytes, &header) != BLOCK_VALID)
		return;
	bool is_first = header.flags & BLOCK_FIRST_OF_SEGMENT;

	if (!(is_first || sightings->segment) ||
	    !trace_decoder_open(sightings->decoder, &header, bytes + BLOCK_HEADER_SIZE,
	                        &start_ns)) {
		sightings->segment = NULL;
		return;
	}
	/* Or the host's clock has been set, and the times so far would make a stall of the jump. */
	if (is_first && (stall_places_count(stall_finder_places(sightings->finder)) > MAX_PLACES ||
	                 ABS(start_ns - sightings->end_ns) > sightings->config.least_ns / 2))
		begin_anew(sightings);
	if (!trace_decoder_visit(sightings->decoder, &visitor))
		sightings->segment = NULL;
}

static gboolean is_silent(G_GNUC_UNUSED void *tid, void *thread, void *since_ns)
{
	return ((const SeenThread *)thread)->seen_ns < *(const int64_t *)since_ns;
}

void sightings_judge(Sightings *sightings)
{
	bool is_crowded = g_hash_table_size(sightings->threads) > CROWD_SIZE;
	int64_t since_ns =
		sightings->end_ns - (is_crowded ? LONGEST_SILENCE_IN_CROWD_NS : LONGEST_SILENCE_NS);

	g_hash_table_foreach(sightings->threads, release_wait, sightings);
	stall_finder_judge(sightings->finder);
	stall_finder_forget(sightings->finder, since_ns);
	g_hash_table_foreach_remove(sightings->threads, is_silent, &since_ns);
}

SeenThread *sightings_thread(const Sightings *sightings, uint64_t tid)
{
	return g_hash_table_lookup(sightings->threads, GUINT_TO_POINTER(tid));
}

int64_t sightings_monotonic_ns(const Sightings *sightings, int64_t unix_ns)
{
	return unix_ns - sightings->unix_offset_ns;
}
