#include "agent/source/stepped_programs.h"

#include "agent/capture/program_copy.h"
#include "bpf/skeleton.h"

struct SteppedPrograms {
	SteppedProgramsConfig config;
	struct sampler_bpf *copy; /* NULL while the sampler's own are in use */
	uint32_t runtimes;        /* that the last load has begun with */

	GThread *loader; /* gives a copy, or NULL */
	int is_loaded;
	GError *failure;
};

SteppedPrograms *stepped_programs_new(const SteppedProgramsConfig *config)
{
	return g_memdup2(&(SteppedPrograms){ .config = *config }, sizeof(SteppedPrograms));
}

void stepped_programs_free(SteppedPrograms *programs)
{
	if (!programs)
		return;
	if (programs->loader)
		sampler_bpf__destroy(g_thread_join(programs->loader));
	sampler_bpf__destroy(programs->copy);
	g_clear_error(&programs->failure);
	g_free(programs);
}

struct sampler_bpf *stepped_programs_current(const SteppedPrograms *programs)
{
	return programs->copy ?: sampler_programs(programs->config.sampler);
}

static void choose(void *context, struct sampler_bpf *copy)
{
	const SteppedPrograms *programs = context;

	programs->config.choose(programs->config.context, copy);
	copy->rodata->loaded_runtimes = programs->runtimes;
}

static void *load(void *context)
{
	SteppedPrograms *programs = context;
	struct sampler_bpf *copy =
		program_copy_load(programs->config.sampler, choose, programs, &programs->failure);

	g_atomic_int_set(&programs->is_loaded, true);
	return copy;
}

static void take_loaded(SteppedPrograms *programs)
{
	struct sampler_bpf *copy = g_thread_join(g_steal_pointer(&programs->loader));

	if (copy) {
		programs->config.change_over(programs->config.context,
		                             stepped_programs_current(programs), copy);
		sampler_bpf__destroy(programs->copy);
		programs->copy = copy;
		return;
	}
	g_autofree char *text =
		g_strdup_printf("the kernel refused the BPF programs for a runtime's %s, so such "
	                        "stacks lack frames: %s",
	                        programs->config.subject, programs->failure->message);

	tally_advise(programs->config.tally, text);
	g_clear_error(&programs->failure);
}

bool stepped_programs_follow_runtimes(SteppedPrograms *programs, bool may_wait)
{
	for (;;) {
		if (programs->loader && !may_wait && !g_atomic_int_get(&programs->is_loaded))
			return false;
		if (programs->loader)
			take_loaded(programs);
		if (programs->runtimes == sampler_runtimes(programs->config.sampler))
			return true;
		programs->runtimes = sampler_runtimes(programs->config.sampler);
		programs->is_loaded = false;
		programs->loader = g_thread_new("loader", load, programs);
	}
}
