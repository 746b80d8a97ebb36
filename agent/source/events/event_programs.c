#include "agent/source/events/event_programs.h"

#include <bpf/bpf.h>

#include "bpf/skeleton.h"

struct bpf_program *event_programs_entry(const struct sampler_bpf *bpf, const EventList *list,
                                         size_t index)
{
	g_autofree char *name = g_strdup_printf("meet_tracepoint_%zu", index);

	if (event_is_on_each_cpu(&list->events[index]))
		return bpf->progs.meet_event;
	return list->events[index].kind == SYSTEM_CALL_EVENT
	               ? bpf->progs.meet_system_call
	               : bpf_object__find_program_by_name(bpf->obj, name);
}

void event_programs_choose(struct sampler_bpf *bpf, const EventList *list)
{
	struct bpf_program *const walkers[] = {
		[COUNTER_EVENT] = bpf->progs.walk_at_event,
		[SOFTWARE_EVENT] = bpf->progs.walk_at_event,
		[TRACEPOINT_EVENT] = bpf->progs.walk_at_tracepoint,
		[SYSTEM_CALL_EVENT] = bpf->progs.walk_at_system_call,
	};

	for (size_t i = 0; i < list->count; i++) {
		bpf_program__set_autoload(event_programs_entry(bpf, list, i), true);
		bpf_program__set_autoload(walkers[list->events[i].kind], true);
	}
}

static bool fill_slot(const struct bpf_map *slot, const struct bpf_program *walker)
{
	int fd = bpf_program__fd(walker);

	return fd < 0 ||
	       bpf_map_update_elem(bpf_map__fd(slot), &(uint32_t){ 0 }, &fd, BPF_ANY) == 0;
}

bool event_programs_chain(const struct sampler_bpf *bpf)
{
	return fill_slot(bpf->maps.event_walker, bpf->progs.walk_at_event) &&
	       fill_slot(bpf->maps.system_call_walker, bpf->progs.walk_at_system_call) &&
	       fill_slot(bpf->maps.tracepoint_walker, bpf->progs.walk_at_tracepoint);
}
