#include "agent/source/kept_sample.h"

/* The module of a frame, unless the frame before has the same one. */
static HostModule *next_module(const ModuleTable *modules, const FrameKey *frames, size_t index)
{
	if (index && frames[index].module == frames[index - 1].module)
		return NULL;
	return module_table_find(modules, frames[index].module);
}

static void keep_text(char **kept, const char *text)
{
	if (g_strcmp0(*kept, text) == 0)
		return;
	g_free(*kept);
	*kept = g_strdup(text);
}

void kept_sample_move(KeptSample *kept, const TraceThread *thread)
{
	keep_text(&kept->unit, thread->unit);
	keep_text(&kept->container, thread->container);
}

void kept_sample_set(KeptSample *kept, ModuleTable *modules, const SampleToWrite *sample)
{
	for (size_t i = 0; i < sample->frame_count; i++) {
		HostModule *module = next_module(modules, sample->frames, i);

		if (module)
			module->users++;
	}
	kept_sample_clear(kept);
	kept->modules = modules;
	kept->pid = sample->thread.pid;
	kept->tid = sample->thread.tid;
	g_strlcpy(kept->process_name, sample->thread.process_name, sizeof kept->process_name);
	kept->thread_name = g_strdup(sample->thread.name);
	kept->is_named_by_runtime = sample->thread.is_named_by_runtime;
	kept->labels = g_strdupv((char **)sample->thread.labels);
	kept_sample_move(kept, &sample->thread);
	kept->frames = g_memdup2(sample->frames, sample->frame_count * sizeof *sample->frames);
	kept->frame_count = sample->frame_count;
	kept->end = sample->end;
	kept->cause = sample->cause;
}

void kept_sample_clear(KeptSample *kept)
{
	for (size_t i = 0; i < kept->frame_count; i++) {
		HostModule *module = next_module(kept->modules, kept->frames, i);

		if (module)
			module_table_release(kept->modules, module);
	}
	g_clear_pointer(&kept->frames, g_free);
	g_clear_pointer(&kept->thread_name, g_free);
	g_clear_pointer(&kept->labels, g_strfreev);
	g_clear_pointer(&kept->unit, g_free);
	g_clear_pointer(&kept->container, g_free);
	kept->frame_count = 0;
}

SampleToWrite kept_sample_recall(const KeptSample *kept, SampleKind kind, int64_t time_ns)
{
	/* Each segment names its frames anew, so their modules must not be closed as idle. */
	for (size_t i = 0; i < kept->frame_count; i++) {
		HostModule *module = next_module(kept->modules, kept->frames, i);

		if (module)
			module->last_used_ns = MAX(module->last_used_ns, time_ns);
	}
	return (SampleToWrite){
		.kind = kind,
		.time_ns = time_ns,
		.thread = { kept->pid, kept->tid, kept->process_name, kept->thread_name, kept->unit,
		            kept->container, (const char *const *)kept->labels,
		            kept->is_named_by_runtime },
		.frames = kept->frames,
		.frame_count = kept->frame_count,
		.end = kept->end,
		.unwound_in_kernel = kind != SAMPLE_TASK_WAIT,
		.cause = kept->cause,
	};
}

void kept_sample_write(const KeptSample *kept, TraceWriter *writer, SampleKind kind,
                       int64_t time_ns, uint64_t weight)
{
	kept_sample_write_wait(kept, writer, kind, time_ns, weight, SLEEPS_UNTOLD);
}

void kept_sample_write_wait(const KeptSample *kept, TraceWriter *writer, SampleKind kind,
                            int64_t time_ns, uint64_t weight, Sleeps sleeps)
{
	SampleToWrite sample = kept_sample_recall(kept, kind, time_ns);

	sample.weight = weight;
	sample.sleeps = sleeps;
	trace_writer_add_sample(writer, &sample);
}
