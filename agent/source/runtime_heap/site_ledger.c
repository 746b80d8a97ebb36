/*
 * The stacks of what is in use are kept, as a process can end at any time. If they are too many,
 * sites with less than `least_bytes` are drawn by lot, with a chance in proportion to their bytes,
 * and each that is drawn stands for that many. So are one reading's allocations.
 */
#include "agent/source/runtime_heap/site_ledger.h"

#include "agent/source/inventory.h"
#include "agent/source/runtime_heap/cohorts.h"

/* The first of each is for all heaps together. */
enum { ALL_STACKS = 8192, LEAST_STACKS = 512 };
enum { MOST_ALLOCATIONS = 2048 }; /* of one reading */
enum { ALL_COHORTS = 1 << 17, LEAST_COHORTS = 4, MOST_COHORTS = 256 };

typedef enum { IN_USE, UNWRITTEN, AMOUNT_COUNT } AmountKind;

typedef struct {
	float bytes;
	float lot; /* above 0, and up to 1 */
} Amount;

typedef struct {
	Cohorts cohorts;
	uint64_t size;
	KeptSample *kept; /* NULL unless it is in the inventory */
	Amount amounts[AMOUNT_COUNT];
} Site;

struct SiteLedger {
	const SourceHost *host;
	HeapReader *reader;
	const KeptSample *who;
	bool is_fresh;
	GArray *sites;
	size_t cohort_count;
	const SiteVisit *visit;
	bool has_changed;
	bool has_read;
	double least_bytes[AMOUNT_COUNT];
	int64_t found_ns; /* when the last reading found its counts */
	size_t unsettled; /* the sites before this one are yet to be written, and to get their
	                     stacks */
};

static Site *site_at(const SiteLedger *ledger, size_t number)
{
	return &g_array_index(ledger->sites, Site, number);
}

static void drop_stack(Site *site)
{
	if (site->kept)
		kept_sample_clear(site->kept);
	g_clear_pointer(&site->kept, g_free);
}

static void site_clear(void *site)
{
	drop_stack(site);
	cohorts_clear(&((Site *)site)->cohorts);
}

SiteLedger *site_ledger_new(const SourceHost *host, HeapReader *reader, const KeptSample *who,
                            bool is_fresh)
{
	SiteLedger ledger = { .host = host,
		              .reader = reader,
		              .who = who,
		              .is_fresh = is_fresh,
		              .sites = g_array_new(FALSE, TRUE, sizeof(Site)) };

	g_array_set_clear_func(ledger.sites, site_clear);
	return g_memdup2(&ledger, sizeof ledger);
}

void site_ledger_free(SiteLedger *ledger)
{
	ledger->reader->free(ledger->reader);
	g_array_unref(ledger->sites);
	g_free(ledger);
}

/* No thread has the ID 0. */
static TraceThread thread_of(const KeptSample *who)
{
	return (TraceThread){ who->pid, 0,    who->process_name, "", who->unit, who->container,
		              NULL,     false };
}

static void read_stack(const SiteLedger *ledger, uint32_t number, KeptSample *kept)
{
	SampleToWrite sample = { .thread = thread_of(ledger->who) };

	if (!ledger->reader->read_stack(ledger->reader, ledger->visit->process, number, &sample))
		sample.end = STACK_UNREADABLE;
	kept_sample_set(kept, ledger->host->modules, &sample);
}

/* The process's name, unit and container may have changed. */
static const KeptSample *refreshed(const SiteLedger *ledger, KeptSample *kept)
{
	TraceThread thread = thread_of(ledger->who);

	g_strlcpy(kept->process_name, thread.process_name, sizeof kept->process_name);
	kept_sample_move(kept, &thread);
	return kept;
}

static bool is_drawn(const Site *site, AmountKind kind, double least_bytes)
{
	return site->amounts[kind].bytes > least_bytes * site->amounts[kind].lot;
}

static void write_allocation(const SiteLedger *ledger, uint32_t number)
{
	const Site *site = site_at(ledger, number);
	double bytes = MAX(site->amounts[UNWRITTEN].bytes, ledger->least_bytes[UNWRITTEN]);
	KeptSample own = { 0 };

	if (!site->kept)
		read_stack(ledger, number, &own);
	allocation_write(ledger->host->tally->writer,
	                 site->kept ? refreshed(ledger, site->kept) : &own, ledger->found_ns, bytes,
	                 bytes / (double)site->size);
	kept_sample_clear(&own);
}

/* A site may have more than the mean, while there is room. */
static size_t most_cohorts(const SiteLedger *ledger, const Site *site)
{
	bool is_full = ledger->cohort_count > ALL_COHORTS / ledger->visit->heap_count;

	return is_full ? MAX(site->cohorts.count, LEAST_COHORTS + 1) - 1 : MOST_COHORTS;
}

static float new_lot(void)
{
	return (float)(1 - g_random_double());
}

static void take_site(void *context, const HeapSite *found)
{
	SiteLedger *ledger = context;

	if (found->number >= ledger->sites->len)
		g_array_set_size(ledger->sites, found->number + 1);
	Site *site = site_at(ledger, found->number);
	bool is_first = site->cohorts.allocated <= 0;
	bool is_old = is_first && !found->is_new && !ledger->is_fresh;
	size_t most = most_cohorts(ledger, site);
	double objects = is_old ? 0 : found->allocated - site->cohorts.allocated;

	site->size = found->size;
	if (is_first)
		site->amounts[IN_USE].lot = new_lot();
	site->amounts[UNWRITTEN] = (Amount){ (float)(objects * (double)site->size), new_lot() };
	if (!ledger->has_changed)
		ledger->found_ns = ledger->visit->time_ns;
	ledger->cohort_count -= site->cohorts.count;
	cohorts_update(&site->cohorts, found, is_old ? 0 : ledger->found_ns, most);
	ledger->cohort_count += site->cohorts.count;
	site->amounts[IN_USE].bytes = (float)(cohorts_in_use(&site->cohorts) * (double)site->size);
	ledger->has_changed = true;
}

static size_t count_drawn(const SiteLedger *ledger, AmountKind kind, double least_bytes)
{
	size_t count = 0;

	for (guint i = 0; i < ledger->sites->len; i++)
		count += is_drawn(site_at(ledger, i), kind, least_bytes);
	return count;
}

static void draw(SiteLedger *ledger, AmountKind kind, size_t most)
{
	double least =
		count_drawn(ledger, kind, 0) > most ? MAX(ledger->least_bytes[kind] / 2, 1) : 0;

	while (least > 0 && count_drawn(ledger, kind, least) > most)
		least *= 2;
	ledger->least_bytes[kind] = least;
}

/* False if that took no work. */
static bool settle_site(const SiteLedger *ledger, uint32_t number)
{
	Site *site = site_at(ledger, number);
	bool is_held = is_drawn(site, IN_USE, ledger->least_bytes[IN_USE]);
	bool needs_stack = is_held && !site->kept;
	bool has_allocated = is_drawn(site, UNWRITTEN, ledger->least_bytes[UNWRITTEN]);

	if (needs_stack)
		read_stack(ledger, number, site->kept = g_new0(KeptSample, 1));
	if (has_allocated)
		write_allocation(ledger, number);
	if (!is_held)
		drop_stack(site);
	site->amounts[UNWRITTEN].bytes = 0;
	return needs_stack || has_allocated;
}

static HeapProgress settle_sites(SiteLedger *ledger)
{
	while (ledger->unsettled)
		if (settle_site(ledger, --ledger->unsettled) && ledger->unsettled &&
		    monotonic_ns() >= ledger->visit->until_ns)
			return HEAP_PARTLY_READ;
	return HEAP_READ;
}

HeapProgress site_ledger_read(SiteLedger *ledger, const SiteVisit *visit)
{
	ledger->visit = visit;
	if (ledger->unsettled)
		return settle_sites(ledger);
	HeapProgress progress = ledger->reader->read(
		ledger->reader, &(HeapQuery){ visit->until_ns, take_site, ledger });

	/* What was in use may since have been freed. */
	if (progress == HEAP_GIVEN_UP)
		site_ledger_release_all(ledger);
	if (progress != HEAP_READ || !ledger->has_changed)
		return progress;
	draw(ledger, IN_USE, MAX(ALL_STACKS / visit->heap_count, LEAST_STACKS));
	draw(ledger, UNWRITTEN, MOST_ALLOCATIONS);
	ledger->unsettled = ledger->sites->len;
	ledger->has_changed = false;
	ledger->has_read = true;
	return settle_sites(ledger);
}

static void add_holdings(const SiteLedger *ledger, const Site *site, GArray *holdings)
{
	const KeptSample *sample = refreshed(ledger, site->kept);
	double weight = MAX(ledger->least_bytes[IN_USE] / site->amounts[IN_USE].bytes, 1);

	for (size_t i = 0; i < site->cohorts.count; i++) {
		double objects = weight * cohorts_in_use_at(&site->cohorts, i);
		Holding holding = { sample, site->cohorts.list[i].born_ns,
			            objects * (double)site->size, objects };

		if (objects > 0)
			g_array_append_val(holdings, holding);
	}
}

int64_t site_ledger_write_inventory(SiteLedger *ledger, int64_t now_ns)
{
	g_autoptr(GArray) holdings = g_array_new(FALSE, FALSE, sizeof(Holding));

	if (!ledger->has_read || ledger->has_changed || ledger->unsettled)
		return 0;
	for (guint i = 0; i < ledger->sites->len; i++)
		if (site_at(ledger, i)->kept &&
		    is_drawn(site_at(ledger, i), IN_USE, ledger->least_bytes[IN_USE]))
			add_holdings(ledger, site_at(ledger, i), holdings);
	return inventory_write(ledger->host->tally->writer, ledger->who->pid, HEAP_OF_RUNTIME,
	                       now_ns, holdings);
}

void site_ledger_release_all(SiteLedger *ledger)
{
	g_array_set_size(ledger->sites, 0);
	ledger->unsettled = 0;
	ledger->has_changed = false;
}

void site_ledger_finish(SiteLedger *ledger, int64_t now_ns)
{
	site_ledger_write_inventory(ledger, now_ns);
	ledger->reader->finish(ledger->reader);
	if (ledger->least_bytes[IN_USE] > 0)
		tally_advise(
			ledger->host->tally,
			"a heap has too many stacks in use to keep all, so some that were drawn by "
			"lot stand for the small ones; the sums by function are not biased");
}
