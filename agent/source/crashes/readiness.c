#include "agent/source/crashes/readiness.h"

#include "bpf/skeleton.h"
#include "common/base/clock.h"

static bool has_runtime(const Process *process)
{
	const GArray *mappings = process->space.mappings;

	for (guint i = 0; i < mappings->len; i++)
		if (g_array_index(mappings, Mapping, i).module->runtime)
			return true;
	return false;
}

/* 0 if it has ended, or has begun another program since the table's moment. */
static uint64_t ask_image(Sampler *sampler, const Process *process)
{
	struct sampler_bpf *bpf = sampler_programs(sampler);
	union bpf_iter_link_info which = { .task.tid = process->pid };
	LIBBPF_OPTS(bpf_iter_attach_opts, options, .link_info = &which,
	            .link_info_len = sizeof which);
	struct bpf_link *link = bpf_program__attach_iter(bpf->progs.identify_process, &options);

	if (!link)
		return 0;
	bpf->bss->pid_to_identify = process->pid;
	bpf->bss->identified.image = 0;
	sampler_iterate(link);
	bpf_link__destroy(link);
	return process->is_fork && !bpf->bss->identified.is_fork ? 0 : bpf->bss->identified.image;
}

void readiness_renew(Sampler *sampler, ProcessTable *processes, MappingTables *tables)
{
	g_autoptr(GList) list = process_table_list(processes);

	for (const GList *link = list; link; link = link->next) {
		Process *process = link->data;

		if (process->is_gone || process->is_launcher || !has_runtime(process))
			continue;
		if (!process->image)
			process->image = ask_image(sampler, process);
		if (process->image)
			mapping_tables_publish(tables, process, monotonic_ns());
	}
}
