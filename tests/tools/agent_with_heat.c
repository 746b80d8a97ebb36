/* stacktap-agent with one more source, whose metric nothing else in the project knows. */
#include "agent/run.h"
#include "common/base/error.h"

enum { SAMPLE_HEAT = 40, JOULES_A_SAMPLE = 7 };

static void *start(const SourceHost *host, G_GNUC_UNUSED GError **error)
{
	return g_memdup2(host, sizeof *host);
}

/* Only the program's own code gives off heat. */
static void take(void *state, G_GNUC_UNUSED const RawSample *raw, SampleToWrite *sample)
{
	const SourceHost *host = state;
	const HostModule *leaf = sample->frame_count
	                                 ? module_table_find(host->modules, sample->frames->module)
	                                 : NULL;

	if (!leaf || !leaf->is_executable)
		return;
	sample->kind = (SampleKind)SAMPLE_HEAT;
	sample->weight = JOULES_A_SAMPLE;
	trace_writer_add_sample(host->tally->writer, sample);
}

static const Source heat_source = {
	.metrics = &(TraceMetric){ (SampleKind)SAMPLE_HEAT, "heat", "joules", ROLE_NONE,
	                           WEIGHT_AMOUNT },
	.metric_count = 1,
	.start = start,
	.free = g_free,
	.records = &(RecordTaker){ .kind = RAW_CPU, .take = take },
	.record_count = 1,
};

int main(int argc, char **argv)
{
	g_autoptr(GPtrArray) table = g_ptr_array_new_null_terminated(0, NULL, TRUE);
	g_auto(AgentOptions) options = { 0 };
	g_autoptr(GError) error = NULL;
	int status;

	for (const Source *const *source = SOURCES; *source; source++)
		g_ptr_array_add(table, (void *)*source);
	g_ptr_array_add(table, (void *)&heat_source);
	if (!agent_options_parse(&options, argc, argv, &error) ||
	    !agent_run(&options, (const Source *const *)table->pdata, &status, &error))
		return error_report(error);
	return status;
}
