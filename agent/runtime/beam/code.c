#include "agent/runtime/beam/code.h"

#include "agent/runtime/beam/modules.h"
#include "common/arch/arch.h"
#include "common/arch/beam.h"
#include "common/base/clock.h"
#include "common/runtime/beam/names.h"

/* A module that is loaded again in the same place may differ in nothing but its lines. */
#define REREADING_INTERVAL_NS NS_PER_SECOND

/* The tags of code keys that are no functions. A packed function is never so small. */
enum { TAG_ATOM, TAG_EXPORT, TAG_NAME, TAG_SAVED_TOP };

typedef struct {
	RuntimeFunction *function;
	uint64_t code_stamp;
	int64_t read_ns;
	GArray *lines; /* these two may be NULL */
	GArray *steps;
} Code;

static void code_free(void *pointer)
{
	Code *code = pointer;

	g_clear_pointer(&code->lines, g_array_unref);
	g_clear_pointer(&code->steps, g_array_unref);
	g_free(code);
}

static CodeKey key_of(const BeamReader *reader, uint64_t address, uint64_t tag)
{
	return (CodeKey){ reader->process->image, reader->process->pid, address, tag };
}

static void *find(const BeamReader *reader, uint64_t address, uint64_t tag)
{
	CodeKey key = key_of(reader, address, tag);

	return runtime_functions_find_code(reader->functions, &key);
}

static void *keep(const BeamReader *reader, uint64_t address, uint64_t tag, void *code, size_t size,
                  GDestroyNotify free_code)
{
	CodeKey key = key_of(reader, address, tag);

	if (code)
		runtime_functions_keep_code(reader->functions, &key, code, size, free_code);
	return code;
}

static const char *keep_text(const BeamReader *reader, uint64_t address, uint64_t tag, char *text)
{
	return keep(reader, address, tag, text, text ? strlen(text) : 0, g_free);
}

static const char *find_atom(BeamReader *reader, uint64_t term)
{
	return find(reader, term, TAG_ATOM)
	               ?: keep_text(
				  reader, term, TAG_ATOM,
				  beam_terms_atom(&reader->emulator->terms, &reader->memory, term));
}

static RuntimeFunction *add_function(BeamReader *reader, uint64_t mfa, const char *file,
                                     uint32_t first_line)
{
	g_autofree char *name =
		mfa ? beam_terms_function(&reader->emulator->terms, &reader->memory, mfa) : NULL;

	return runtime_functions_add(reader->functions, reader->file, name ?: "", file, first_line);
}

static RuntimeFunction *find_by_name(BeamReader *reader, uint64_t mfa)
{
	return find(reader, mfa, TAG_NAME)
	               ?: keep(reader, mfa, TAG_NAME, add_function(reader, mfa, "", 0), 0, NULL);
}

static RuntimeFunction *find_by_export(BeamReader *reader, uint64_t export)
{
	return find(reader, export, TAG_EXPORT)
	               ?: keep(reader, export, TAG_EXPORT,
	                       find_by_name(reader, beam_export_read(&reader->memory, export)), 0,
	                       NULL);
}

/* A function in C may have one in Erlang, which is then only the way to it. */
static bool is_stub(BeamReader *reader, Cursor bytes, const GArray *steps, uint64_t mfa)
{
	enum { MAX_STUB_STEPS = 4 };

	for (guint i = 0; steps->len <= MAX_STUB_STEPS && i < steps->len; i++) {
		uint64_t export = g_array_index(steps, BeamCodeStep, i).export;

		if (export && beam_export_read(&reader->memory, export) == mfa)
			return true;
	}
	return arch_host()->beam->is_stub(bytes);
}

static void load_exports(BeamReader *reader, GArray *steps)
{
	for (guint i = 0; i < steps->len; i++) {
		uint64_t *export = &g_array_index(steps, BeamCodeStep, i).export;

		if (*export)
			*export = process_memory_word(&reader->memory, *export);
	}
}

/* A function that is in C has no file, however it is found, so that it is one function. */
static void take_source(BeamReader *reader, Code *code, BeamSource *source, uint64_t start,
                        uint64_t mfa)
{
	size_t size = MIN(source->size, BEAM_MAX_OFFSET);
	g_autofree void *copy = process_memory_copy(&reader->memory, start, size);
	Cursor bytes = cursor_over(copy, copy ? size : 0);

	cursor_seek(&bytes, sizeof(struct beam_function_head));
	code->steps = arch_host()->beam->follow_function(bytes, start);
	if (arch_host()->beam->loads_exports)
		load_exports(reader, code->steps);
	g_autofree char *file = beam_terms_string(&reader->memory, source->file_term);

	if (!file || is_stub(reader, bytes, code->steps, mfa))
		return;
	code->function = add_function(reader, mfa, file, source->first_line);
	code->lines = g_steal_pointer(&source->lines);
	keep(reader, mfa, TAG_NAME, code->function, 0, NULL);
}

static size_t array_size(GArray *array)
{
	return array ? (size_t)array->len * g_array_get_element_size(array) : 0;
}

static Code *read_code(BeamReader *reader, uint64_t start, uint64_t mfa)
{
	g_auto(BeamSource) source = { 0 };
	Code *code = g_new0(Code, 1);

	code->code_stamp = reader->code_stamp;
	code->read_ns = reader->time_ns;
	if (beam_source_read(&source, &reader->memory, &reader->emulator->layout, start, mfa))
		take_source(reader, code, &source, start, mfa);
	if (!code->function)
		code->function = find_by_name(reader, mfa);
	return keep(reader, start, mfa, code,
	            sizeof *code + 2 * sizeof(GArray) + array_size(code->lines) +
	                    array_size(code->steps),
	            code_free);
}

static const Code *find_code(BeamReader *reader, uint64_t start, uint64_t mfa)
{
	const Code *code = find(reader, start, mfa);

	return code && (code->code_stamp == reader->code_stamp ||
	                reader->time_ns - code->read_ns < REREADING_INTERVAL_NS)
	               ? code
	               : read_code(reader, start, mfa);
}

/* The last of the elements, which begin with their offsets, that is not past `offset`; or NULL. */
static const void *element_at(GArray *array, uint32_t offset)
{
	size_t size = array ? g_array_get_element_size(array) : 0;
	guint low = 0, high = array ? array->len : 0;

	while (low < high) {
		guint middle = (low + high) / 2;

		if (*(const uint32_t *)(array->data + middle * size) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low && offset != BEAM_MAX_OFFSET ? array->data + (low - 1) * size : NULL;
}

BeamSite beam_code_find_site(BeamReader *reader, const struct beam_frame *frame)
{
	if (!frame->place)
		return (BeamSite){ .function = find_by_name(reader, frame->mfa) };
	uint64_t high_bits = reader->emulator->layout.shared_code & -(1ULL << BEAM_START_BITS);
	const Code *code =
		find_code(reader, high_bits | beam_place_start(frame->place), frame->mfa);
	const BeamLine *line = element_at(code->lines, frame->place & BEAM_MAX_OFFSET);
	const BeamCodeStep *step = element_at(code->steps, frame->place & BEAM_MAX_OFFSET);

	return (BeamSite){ code->function, line ? line->line : 0, step ? step->slots : 0,
		           step && step->export ? find_by_export(reader, step->export) : NULL };
}

char *beam_code_task_label(BeamReader *reader, uint64_t pid, uint64_t name)
{
	g_autofree char *number = beam_terms_pid(&reader->emulator->terms, pid);
	const char *atom = name ? find_atom(reader, name) : NULL;
	g_autofree char *shown = atom ? beam_name_of_atom(atom) : NULL;

	return number ? g_strjoin(" ", number, shown, NULL) : NULL;
}

Formula beam_code_find_saved_top(const BeamReader *reader, uint64_t address)
{
	const Mapping *mapping = address_space_find(&reader->process->space, address);
	const Formula *known = find(reader, address, TAG_SAVED_TOP);
	Formula formula = { .base = BASE_NONE };
	uint64_t bias;

	if (known)
		return *known;
	if (!mapping || !module_is_open(mapping->module) || !mapping->module->unwind ||
	    !mapping_load_bias(mapping, &bias))
		return formula;
	UnwindRule rule = unwind_table_rule(mapping->module->unwind, address - bias);

	if (rule.kind == RULE_CALL)
		formula = rule.registers[arch_host()->beam->stack_register];
	keep(reader, address, TAG_SAVED_TOP, g_memdup2(&formula, sizeof formula), sizeof formula,
	     g_free);
	return formula;
}
