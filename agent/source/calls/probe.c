#include "agent/source/calls/probe.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "agent/source/calls/counting_places.h"
#include "bpf/skeleton.h"

enum { COUNTS_PER_READ = 256 };

static int counts_fd(const Sampler *sampler)
{
	return bpf_map__fd(sampler_programs(sampler)->maps.call_counts);
}

void probe_open_count(const Sampler *sampler, uint32_t number)
{
	bpf_map_update_elem(counts_fd(sampler), &(struct call_site){ .probe = number },
	                    &(struct call_count){ 0 }, BPF_NOEXIST);
}

ProbeGroup *probe_attach(const Sampler *sampler, int file, pid_t pid, const GArray *places)
{
	const struct sampler_bpf *bpf = sampler_programs(sampler);
	g_autofree uint64_t *offsets = g_new(uint64_t, places->len);
	g_autofree uint64_t *cookies = g_new(uint64_t, places->len);

	for (guint i = 0; i < places->len; i++) {
		offsets[i] = g_array_index(places, CountingPlace, i).offset;
		cookies[i] = g_array_index(places, CountingPlace, i).probe.cookie;
	}
	return probe_group_new(&(ProbeRequest){ bpf_program__fd(bpf->progs.count_call), file, pid,
	                                        offsets, cookies, places->len,
	                                        bpf_program__fd(bpf->progs.count_call_singly) });
}

void probe_visit_counts(const Sampler *sampler, CallCountVisitor visit, void *context)
{
	struct call_site sites[COUNTS_PER_READ];
	struct call_count counts[COUNTS_PER_READ];
	uint32_t place;
	int outcome = 0;

	for (uint32_t *from = NULL; outcome == 0; from = &place) {
		uint32_t size = COUNTS_PER_READ;

		outcome = bpf_map_lookup_batch(counts_fd(sampler), from, &place, sites, counts,
		                               &size, NULL);
		for (uint32_t i = 0; i < size && (outcome == 0 || outcome == -ENOENT); i++)
			if (sites[i].probe != TRIAL_PROBE)
				visit(context, &sites[i], counts[i].calls);
	}
}

void probe_forget_site(const Sampler *sampler, const struct call_site *site)
{
	bpf_map_delete_elem(counts_fd(sampler), site);
}
