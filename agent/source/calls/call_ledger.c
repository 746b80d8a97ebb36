#include "agent/source/calls/call_ledger.h"

#include <errno.h>
#include <signal.h>

#include "agent/source/calls/probe.h"
#include "common/base/clock.h"

enum { MAX_COST_PERCENT = 20 }; /* of one CPU, for each process */

typedef struct {
	struct call_site key; /* first, for the table */
	KeptSample sample;    /* no frames until the site is announced */
	uint64_t written;
	uint64_t recent;
	int64_t recent_cost_ns;
	bool is_overdue; /* it has had a round to be announced in */
} Site;

struct CallLedger {
	CallLedgerConfig config;
	GHashTable *sites;
	int64_t now_ns;
	bool is_last;
};

static guint hash_site(const void *pointer)
{
	const struct call_site *site = pointer;

	return (guint)site->return_address * 31 + site->tid * 7919 + site->probe;
}

static gboolean same_site(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct call_site)) == 0;
}

static void site_free(void *site)
{
	kept_sample_clear(&((Site *)site)->sample);
	g_free(site);
}

CallLedger *call_ledger_new(const CallLedgerConfig *config)
{
	CallLedger *ledger = g_new0(CallLedger, 1);

	ledger->config = *config;
	ledger->sites = g_hash_table_new_full(hash_site, same_site, site_free, NULL);
	ledger->now_ns = monotonic_ns();
	return ledger;
}

void call_ledger_free(CallLedger *ledger)
{
	if (!ledger)
		return;
	g_hash_table_unref(ledger->sites);
	g_free(ledger);
}

static Site *find_site(CallLedger *ledger, const struct call_site *key)
{
	Site *site = g_hash_table_lookup(ledger->sites, key);

	if (!site) {
		site = g_new0(Site, 1);
		site->key = *key;
		g_hash_table_add(ledger->sites, site);
	}
	return site;
}

/* The probe's own site: its callee, in no particular thread and with no caller. */
static Site *catch_all(CallLedger *ledger, uint32_t probe)
{
	Site *site = find_site(ledger, &(struct call_site){ .probe = probe });
	SampleToWrite unknown = { .thread = { 0, 0, "", "", NULL, NULL, NULL, false },
		                  .frames = &ledger->config.unknown,
		                  .frame_count = 1 };

	if (!site->sample.frames)
		kept_sample_set(&site->sample, ledger->config.modules, &unknown);
	return site;
}

void call_ledger_add_site(CallLedger *ledger, const struct call_site *key,
                          const SampleToWrite *sample)
{
	KeptSample *kept = &find_site(ledger, key)->sample;
	SampleToWrite callee = *sample;

	kept_sample_set(kept, ledger->config.modules, sample);
	kept->frames[0].kind = TRACE_FRAME_ENTRY;
	callee.thread.tid = callee.thread.pid;
	callee.frames = (FrameKey[]){ kept->frames[0], ledger->config.unknown };
	callee.frame_count = 2;
	kept_sample_set(&catch_all(ledger, key->probe)->sample, ledger->config.modules, &callee);
}

static void take_count(void *context, const struct call_site *key, uint64_t calls)
{
	CallLedger *ledger = context;
	Site *site = find_site(ledger, key);
	bool must_wait = key->tid && !site->sample.frames && !site->is_overdue && !ledger->is_last;

	site->is_overdue = true;
	site->recent = must_wait ? 0 : calls - site->written;
	site->written += site->recent;
	site->recent_cost_ns =
		(int64_t)site->recent * probe_set_call_cost_ns(ledger->config.probes, key->probe);
	const Site *source = site->sample.frames ? site : catch_all(ledger, key->probe);
	kept_sample_write(&source->sample, ledger->config.writer, SAMPLE_CALLS, ledger->now_ns,
	                  site->recent);
}

static int by_process_then_cost(const void *left, const void *right)
{
	const Site *a = left, *b = right;

	if (a->sample.pid != b->sample.pid)
		return a->sample.pid < b->sample.pid ? -1 : 1;
	return (a->recent_cost_ns > b->recent_cost_ns) - (a->recent_cost_ns < b->recent_cost_ns);
}

/* Each process keeps its cheapest probes, as many as it can afford. */
static void drop_costly_probes(const CallLedger *ledger, int64_t interval_ns)
{
	g_autoptr(GList) sites =
		g_list_sort(g_hash_table_get_keys(ledger->sites), by_process_then_cost);
	int64_t affordable_ns = MAX(interval_ns, NS_PER_SECOND / 2) / 100 * MAX_COST_PERCENT;
	int64_t cost_ns = 0;
	uint32_t pid = 0;

	for (const GList *link = sites; link; link = link->next) {
		const Site *site = link->data;

		if (!probe_set_has(ledger->config.probes, site->key.probe))
			continue;
		cost_ns = (site->sample.pid == pid ? cost_ns : 0) + site->recent_cost_ns;
		pid = site->sample.pid;
		if (cost_ns > affordable_ns)
			probe_set_drop(ledger->config.probes, site->key.probe);
	}
}

/* A site goes when its count has stood still for a round, and its thread or its probe is gone. */
static gboolean sweep_site(void *pointer, G_GNUC_UNUSED void *same, void *context)
{
	const CallLedger *ledger = context;
	const Site *site = pointer;

	if (site->recent || (site->key.tid && !site->written))
		return FALSE;
	if (probe_set_has(ledger->config.probes, site->key.probe) &&
	    (!site->key.tid || kill((pid_t)site->key.tid, 0) == 0 || errno != ESRCH))
		return FALSE;
	probe_forget_site(ledger->config.sampler, &site->key);
	return TRUE;
}

void call_ledger_collect(CallLedger *ledger, int64_t now_ns, bool is_last)
{
	int64_t interval_ns = now_ns - ledger->now_ns;

	ledger->now_ns = now_ns;
	ledger->is_last = is_last;
	probe_visit_counts(ledger->config.sampler, take_count, ledger);
	if (is_last)
		return;
	drop_costly_probes(ledger, interval_ns);
	g_hash_table_foreach_remove(ledger->sites, sweep_site, ledger);
}
