#include "agent/source/waits/wait_programs.h"

#include "agent/capture/program_copy.h"
#include "bpf/skeleton.h"

struct WaitPrograms {
	Sampler *sampler;
	Tally *tally;
	struct sampler_bpf *current; /* the sampler's own, or a copy */
	uint32_t runtimes;           /* that the last load has begun with */

	GThread *loader; /* gives a copy, or NULL */
	int is_loaded;
	GError *failure;
};

WaitPrograms *wait_programs_new(Sampler *sampler, Tally *tally)
{
	WaitPrograms programs = { .sampler = sampler,
		                  .tally = tally,
		                  .current = sampler_programs(sampler) };

	return g_memdup2(&programs, sizeof programs);
}

static void drop_current(WaitPrograms *programs)
{
	if (programs->current == sampler_programs(programs->sampler)) {
		g_clear_pointer(&programs->current->links.catch_short_wait, bpf_link__destroy);
		g_clear_pointer(&programs->current->links.catch_waker, bpf_link__destroy);
	} else {
		sampler_bpf__destroy(programs->current);
	}
}

void wait_programs_free(WaitPrograms *programs)
{
	if (!programs)
		return;
	if (programs->loader)
		sampler_bpf__destroy(g_thread_join(programs->loader));
	drop_current(programs);
	g_clear_error(&programs->failure);
	g_free(programs);
}

static void choose(void *programs, struct sampler_bpf *copy)
{
	bpf_program__set_autoload(copy->progs.visit_thread, true);
	bpf_program__set_autoload(copy->progs.catch_short_wait, true);
	bpf_program__set_autoload(copy->progs.catch_waker, true);
	copy->rodata->loaded_runtimes = ((const WaitPrograms *)programs)->runtimes;
}

static void *load(void *context)
{
	WaitPrograms *programs = context;
	struct sampler_bpf *copy =
		program_copy_load(programs->sampler, choose, programs, &programs->failure);

	g_atomic_int_set(&programs->is_loaded, true);
	return copy;
}

static void take_loaded(WaitPrograms *programs)
{
	struct sampler_bpf *copy = g_thread_join(g_steal_pointer(&programs->loader));

	if (copy) {
		drop_current(programs);
		programs->current = copy;
		return;
	}
	g_autofree char *text = g_strdup_printf(
		"the kernel refused the BPF programs for a runtime's waits, so such "
		"stacks lack frames: %s",
		programs->failure->message);

	tally_advise(programs->tally, text);
	g_clear_error(&programs->failure);
}

bool wait_programs_follow_runtimes(WaitPrograms *programs, bool may_wait)
{
	for (;;) {
		if (programs->loader && !may_wait && !g_atomic_int_get(&programs->is_loaded))
			return false;
		if (programs->loader)
			take_loaded(programs);
		if (programs->runtimes == sampler_runtimes(programs->sampler))
			return true;
		programs->runtimes = sampler_runtimes(programs->sampler);
		programs->is_loaded = false;
		programs->loader = g_thread_new("loader", load, programs);
	}
}

const struct bpf_link *wait_programs_visitor(const WaitPrograms *programs)
{
	return programs->current->links.visit_thread;
}
