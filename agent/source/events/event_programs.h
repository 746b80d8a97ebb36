/* Which BPF programs an event needs. */
#pragma once

#include "agent/source/events/event_list.h"

struct bpf_program;
struct sampler_bpf;

/* The one that is attached to the event with that index. */
struct bpf_program *event_programs_entry(const struct sampler_bpf *bpf, const EventList *list,
                                         size_t index);

void event_programs_choose(struct sampler_bpf *bpf, const EventList *list);

/* Lets the entries reach the walkers, once they are loaded. Sets errno if it fails. */
bool event_programs_chain(const struct sampler_bpf *bpf);
