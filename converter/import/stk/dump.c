#include "converter/import/stk/dump.h"

#include <inttypes.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/trace/reader.h"

typedef struct {
	FILE *out;
	const TraceSegment *segment;
} Dump;

/* The names of an enum's values, in order. */
static const char *const MODULE_KINDS[] = { "file",        "vdso",    "kernel", "jit",
	                                    "interpreted", "unknown", NULL };
static const char *const MODULE_PROBLEMS[] = { "none",    "forbidden", "gone",
	                                       "not-elf", "damaged",   NULL };
static const char *const FRAME_KINDS[] = { "exact",       "return", "kernel",  "jit",
	                                   "interpreted", "entry",  "inlined", NULL };
static const char *const SAMPLE_KINDS[] = { "cpu", "blocked", "runnable", "calls", NULL };
static const char *const ROLES[] = { "none",  "samples", "cpu",   "wait", "calls",
	                             "level", "waker",   "event", NULL };
static const char *const SLEEPS[] = { "untold", "none", "one", "few", "many", NULL };
static const char *const WAIT_CAUSES[] = { "untold", "throttled", "uninterruptible", NULL };
static const char *const WEIGHT_RULES[] = { "amount", "periods",      "duration", "objects",
	                                    "held",   "held-objects", NULL };
static const char *const LOSS_CAUSES[] = { "buffer-full", "mappings-unknown", "backlog-full",
	                                   "throttled",   "oversized",        "file-lost",
	                                   NULL };
static const char *const GAP_KINDS[] = { "damage",       "missing",    "cut-short",
	                                 "between-runs", "undeclared", NULL };
static const char *const STACK_ENDS[] = {
	"whole",
	"no-user-part",
	"too-deep",
	"no-unwind-info",
	"bad-unwind-info",
	"unreadable",
	"copy-too-short",
	"unmapped-address",
	"module-unreadable",
	"code-replaced",
	"agent-behind",
	"foreign-abi",
	"over-budget",
	"other-stack",
	"runtime-limit",
	NULL,
};

G_STATIC_ASSERT(G_N_ELEMENTS(ROLES) == TRACE_ROLE_COUNT + 1);
G_STATIC_ASSERT(G_N_ELEMENTS(WEIGHT_RULES) == WEIGHT_RULE_COUNT + 1);
G_STATIC_ASSERT(G_N_ELEMENTS(LOSS_CAUSES) == LOSS_CAUSE_COUNT + 1);
G_STATIC_ASSERT(G_N_ELEMENTS(STACK_ENDS) == STACK_END_COUNT + 1);

static void print_choice(FILE *out, const char *key, const char *const *names, unsigned value)
{
	if (value < g_strv_length((char **)names))
		fprintf(out, " %s=%s", key, names[value]);
	else
		fprintf(out, " %s=%u", key, value);
}

static void print_text(FILE *out, const char *key, const char *text)
{
	g_autofree char *printable = text_printable(text);
	g_autoptr(GString) quoted = g_string_new(printable);

	g_string_replace(quoted, "\"", "\\\"", 0);
	fprintf(out, " %s=\"%s\"", key, quoted->str);
}

static void print_time(FILE *out, const char *key, int64_t ns)
{
	fprintf(out, " %s=%" PRId64 ".%09" PRId64, key, ns / NS_PER_SECOND, ns % NS_PER_SECOND);
}

static void print_block(void *context, const BlockHeader *header, uint64_t offset, BlockFate fate)
{
	FILE *out = ((Dump *)context)->out;

	fprintf(out,
	        "block offset=%" PRIu64 " version=%u run=%016" PRIx64 " sequence=%" PRIu64
	        " stored=%u inflated=%u samples=%u lost=%u",
	        offset, header->version, header->run_id, header->sequence, header->stored_size,
	        header->inflated_size, header->samples, header->lost);
	print_time(out, "end", header->end_ns);
	fprintf(out, "%s%s%s%s\n",
	        header->flags & BLOCK_FIRST_OF_SEGMENT ? " first-of-segment" : "",
	        header->flags & BLOCK_LAST_OF_RUN ? " last-of-run" : "",
	        fate == BLOCK_REPEATED ? " repeated" : "",
	        fate == BLOCK_STRANDED ? " stranded" : "");
}

static void print_metric(FILE *out, const TraceMetric *metric)
{
	fputs("    metric", out);
	print_choice(out, "kind", SAMPLE_KINDS, metric->kind);
	print_text(out, "name", metric->name);
	print_text(out, "unit", metric->unit);
	print_choice(out, "role", ROLES, metric->role);
	print_choice(out, "weight", WEIGHT_RULES, metric->weight);
	fputc('\n', out);
}

static void print_slice(FILE *out, const TraceSlice *slice)
{
	fprintf(out, " slice=%016" PRIx64, slice->id);
	if (slice->window.from_ns > 1)
		print_time(out, "from", slice->window.from_ns);
	if (slice->window.to_ns < INT64_MAX)
		print_time(out, "to", slice->window.to_ns);
	fputs(slice->is_chosen ? " chosen" : "", out);
	fputs(slice->has_other_labels ? " other-labels" : "", out);
	if (slice->options)
		print_text(out, "options", slice->options);
	if (slice->metric)
		print_text(out, "metric", slice->metric);
}

static void print_segment(void *context, const TraceSegment *segment)
{
	Dump *dump = context;
	const TraceOrigin *origin = &segment->origin;
	FILE *out = dump->out;

	dump->segment = segment;
	fputs("  segment", out);
	print_time(out, "start", segment->start_ns);
	fprintf(out, " monotonic_ns=%" PRId64 " time_unit_ns=%u frequency=%u period_ns=%" PRId64,
	        segment->start_monotonic_ns, segment->time_unit_ns, origin->frequency,
	        origin->period_ns);
	print_text(out, "host", origin->host);
	print_text(out, "boot", origin->boot_id);
	print_text(out, "architecture", origin->architecture);
	print_text(out, "kernel", origin->kernel);
	print_text(out, "agent", origin->agent_version);
	if (segment->slice.id)
		print_slice(out, &segment->slice);
	fputs(segment->labels_threads ? " labels-threads" : "", out);
	fputs(segment->records_waits ? " records-waits\n" : "\n", out);
	for (size_t i = 0; i < origin->label_count; i++) {
		fputs("    label", out);
		print_text(out, "key", origin->labels[i].key);
		print_text(out, "value", origin->labels[i].value);
		fputc('\n', out);
	}
	for (size_t i = 0; segment->declares_metrics && i < origin->metric_count; i++)
		print_metric(out, &origin->metrics[i]);
}

static void print_module(FILE *out, uint32_t id, const TraceModule *module)
{
	g_autofree char *build_id = build_id_to_hex(&module->build_id);

	fprintf(out, "  module %u", id);
	print_choice(out, "kind", MODULE_KINDS, module->kind);
	print_text(out, "path", module->path);
	print_text(out, module->build_id.is_hash ? "hash" : "build_id", build_id);
	fputs(module->is_executable ? " program" : "", out);
	if (module->problem)
		print_choice(out, "problem", MODULE_PROBLEMS, module->problem);
	for (size_t i = 0; i < module->load_segment_count; i++) {
		const LoadSegment *load = &module->load_segments[i];

		fprintf(out,
		        "\n    load offset=0x%" PRIx64 " address=0x%" PRIx64 " size=0x%" PRIx64
		        "%s",
		        load->offset, load->address, load->size,
		        load->executable ? " executable" : "");
	}
}

static void print_thread(FILE *out, uint32_t id, const TraceThread *thread)
{
	fprintf(out, "  thread %u pid=%u tid=%u", id, thread->pid, thread->tid);
	print_text(out, "process", thread->process_name);
	print_text(out, "name", thread->name);
	if (thread->is_named_by_runtime)
		fputs(" named_by_runtime", out);
	if (*thread->unit)
		print_text(out, "unit", thread->unit);
	if (*thread->container)
		print_text(out, "container", thread->container);
	for (const char *const *label = thread->labels; label && *label; label += 2) {
		print_text(out, "label", label[0]);
		print_text(out, "value", label[1]);
	}
}

static void print_function(FILE *out, uint32_t id, const StoredFunction *stored)
{
	const TraceFunction *function = &stored->function;

	fprintf(out, "  function %u module=%u start=0x%" PRIx64 " size=%" PRIu64, id,
	        stored->module, function->start, function->size);
	print_text(out, "name", function->name);
	if (*function->file || function->line) {
		print_text(out, "file", function->file);
		fprintf(out, " line=%u", function->line);
	}
}

static void print_source(FILE *out, uint32_t id, const StoredSource *source)
{
	fprintf(out, "  source %u line=%u", id, source->line);
	if (source->function)
		fprintf(out, " function=%u", source->function);
	if (*source->file)
		print_text(out, "file", source->file);
}

static void print_frame(FILE *out, uint32_t id, const StoredFrame *frame)
{
	fprintf(out, "  frame %u function=%u position=%" PRIu64, id, frame->function,
	        frame->position);
	print_choice(out, "kind", FRAME_KINDS, frame->kind);
	if (frame->source_count)
		fprintf(out, " sources=%u-%u", frame->first_source,
		        frame->first_source + frame->source_count - 1);
}

static void print_node(FILE *out, uint32_t id, const StoredNode *node)
{
	fprintf(out, "  node %u parent=%u frame=%u", id, node->parent, node->frame);
}

static void print_inventory(FILE *out, uint32_t id, const TraceInventory *inventory)
{
	fprintf(out, "  inventory %u number=%" PRIu64 " pid=%u heap=%u entries=%u", id,
	        inventory->number, inventory->pid, inventory->heap, inventory->entries);
	print_time(out, "time", inventory->time_ns);
}

static void print_row(void *context, RecordKind kind, uint32_t id)
{
	const TraceSegment *segment = ((Dump *)context)->segment;
	FILE *out = ((Dump *)context)->out;

	if (kind == RECORD_MODULE)
		print_module(out, id, &g_array_index(segment->modules, TraceModule, id));
	else if (kind == RECORD_THREAD)
		print_thread(out, id, &g_array_index(segment->threads, TraceThread, id));
	else if (kind == RECORD_INVENTORY)
		print_inventory(out, id, &g_array_index(segment->inventories, TraceInventory, id));
	else if (kind == RECORD_FUNCTIONS)
		print_function(out, id, &g_array_index(segment->functions, StoredFunction, id));
	else if (kind == RECORD_SOURCES)
		print_source(out, id, &g_array_index(segment->sources, StoredSource, id));
	else if (kind == RECORD_FRAMES)
		print_frame(out, id, &g_array_index(segment->frames, StoredFrame, id));
	else
		print_node(out, id, &g_array_index(segment->nodes, StoredNode, id));
	fputc('\n', out);
}

static void print_sample(void *context, const StoredSample *sample)
{
	FILE *out = ((Dump *)context)->out;
	bool is_shadow =
		((Dump *)context)->segment->slice.id && sample->kind >= SAMPLE_FIRST_SHADOW;

	fputs(is_shadow ? "  shadow" : "  sample", out);
	print_time(out, "time", sample->time_ns);
	print_choice(out, "kind", SAMPLE_KINDS,
	             sample->kind - (is_shadow ? SAMPLE_FIRST_SHADOW : 0));
	fprintf(out, " weight=%" PRId64 " thread=%u node=%u", sample->weight, sample->thread,
	        sample->node);
	print_choice(out, "end", STACK_ENDS, sample->end);
	fprintf(out, " unwound=%s", sample->unwound_in_kernel ? "kernel" : "agent");
	if (sample->demand)
		fprintf(out, " demand=%s", sample->demand == DEMAND_FULL ? "full" : "partial");
	if (sample->sleeps)
		print_choice(out, "sleeps", SLEEPS, sample->sleeps);
	if (sample->cause)
		print_choice(out, "cause", WAIT_CAUSES, sample->cause);
	if (sample->woken_tid)
		fprintf(out, " woken=%u", sample->woken_tid);
	if (sample->objects)
		fprintf(out, " objects=%" PRId64, sample->objects);
	if (sample->joined)
		fprintf(out, " joined=%u", sample->joined);
	if (sample->inventory)
		fprintf(out, " inventory=%u", sample->inventory);
	if (sample->born_ns)
		print_time(out, "born", sample->born_ns);
	if (sample->skipped)
		fprintf(out, " skipped=%" PRId64, sample->skipped);
	fputs(sample->is_after_break ? " after-break" : "", out);
	fputs(sample->has_selected_owner ? " owner-selected" : "", out);
	fputc('\n', out);
}

static void print_loss(void *context, const TraceLoss *loss)
{
	FILE *out = ((Dump *)context)->out;

	fprintf(out, "  loss samples=%" PRIu64, loss->samples);
	print_choice(out, "cause", LOSS_CAUSES, loss->cause);
	print_time(out, "from", loss->from_ns);
	print_time(out, "to", loss->to_ns);
	if (loss->input)
		print_text(out, "input", loss->input);
	fputc('\n', out);
}

static void print_resident(void *context, const TraceResident *resident)
{
	FILE *out = ((Dump *)context)->out;

	fprintf(out, "  resident pid=%u kib=%" PRIu64, resident->pid, resident->kib);
	print_text(out, "process", resident->name);
	fputc('\n', out);
}

static void print_note(void *context, const char *text)
{
	FILE *out = ((Dump *)context)->out;

	fputs("  note", out);
	print_text(out, "text", text);
	fputc('\n', out);
}

static void print_command_end(void *context)
{
	fputs("  command end\n", ((Dump *)context)->out);
}

static void print_unknown_record(void *context, uint64_t kind, size_t size)
{
	fprintf(((Dump *)context)->out, "  unknown record kind=%" PRIu64 " size=%zu\n", kind, size);
}

static void print_unknown_column(void *context, RecordKind table, uint64_t tag, size_t size)
{
	fprintf(((Dump *)context)->out, "  unknown column record=%u tag=%" PRIu64 " size=%zu\n",
	        table, tag, size);
}

static void print_gap(void *context, const TraceGap *gap)
{
	FILE *out = ((Dump *)context)->out;

	fputs("gap", out);
	print_choice(out, "kind", GAP_KINDS, gap->kind);
	if (gap->from_ns)
		print_time(out, "from", gap->from_ns);
	if (gap->to_ns)
		print_time(out, "to", gap->to_ns);
	if (gap->samples)
		fprintf(out, " samples=%" PRIu64, gap->samples);
	if (gap->host)
		print_text(out, "host", gap->host);
	print_text(out, "description", gap->description);
	fputc('\n', out);
}

static void print_part(void *context, const TracePart *part)
{
	fprintf(((Dump *)context)->out, "  part run=%016" PRIx64 " sequence=%" PRIu64 "%s\n",
	        part->run_id, part->sequence, part->is_untimed ? " untimed" : "");
}

static void print_left_out(void *context, const TraceLeftOut *left_out)
{
	fprintf(((Dump *)context)->out,
	        "  left out samples=%" PRIu64 " kinds=0x%" PRIx64 " dropped_kinds=0x%" PRIx64 "\n",
	        left_out->samples, left_out->kinds, left_out->dropped_kinds);
}

bool stk_dump(const ByteSource *source, FILE *out, GError **error)
{
	Dump dump = { .out = out };
	TraceVisitor visitor = {
		.records = {
			.context = &dump,
			.segment = print_segment,
			.row = print_row,
			.sample = print_sample,
			.loss = print_loss,
			.resident = print_resident,
			.note = print_note,
			.command_end = print_command_end,
			.part = print_part,
			.kept_gap = print_gap,
			.left_out = print_left_out,
			.unknown_record = print_unknown_record,
			.unknown_column = print_unknown_column,
		},
		.block = print_block,
		.gap = print_gap,
	};
	g_auto(BlockSet) seen;
	uint64_t bytes = 0;

	block_set_init(&seen);
	return trace_read(source, &seen, &visitor, &bytes, error);
}
