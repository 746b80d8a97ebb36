#include "converter/import/formats.h"

#include "common/base/error.h"
#include "converter/import/json_format.h"

/* The first that recognizes an input reads it. */
static const Importer *const formats[] = {
	&ring_importer,          &stk_importer,         &perf_data_importer,  &erlang_importer,
	&pprof_importer,         &firefox_importer,     &appdash_importer,    &otlp_importer,
	&jaeger_importer,        &chrome_importer,      &cpuprofile_importer, &speedscope_importer,
	&bpftrace_json_importer, &bpftrace_importer,    &memleak_importer,    &bcc_importer,
	&dtrace_importer,        &perf_script_importer, &folded_importer, /* last: it asks the least
	                                                                   */
};

static const Importer *recognize(const uint8_t *start, size_t size)
{
	for (size_t i = 0; size && i < G_N_ELEMENTS(formats); i++)
		if (formats[i]->recognizes && formats[i]->recognizes(start, size))
			return formats[i];
	return NULL;
}

static const Importer *recognize_json(Input *input, GError **error)
{
	g_autoptr(GPtrArray) importers = g_ptr_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		g_ptr_array_add(importers, (void *)formats[i]);
	return json_format_choose(input, importers, error);
}

static void refuse_unknown(const Input *input, const GError *json_problem, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (input_damage(input))
		g_string_append(text, input_damage(input));
	else if (json_problem)
		g_string_append(text, json_problem->message);
	else if (input->start_size >= 2 &&
	         (!memcmp(input->start, "\xff\xfe", 2) || !memcmp(input->start, "\xfe\xff", 2)))
		g_string_printf(text, "%s is UTF-16 text, so save it as UTF-8", input->name);
	else
		g_string_printf(text, "%s is %s", input->name,
		                input->start_size ? "not a profile in a known format" : "empty");
	g_string_append(text, "; the formats that can be read are: ");
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		g_string_append_printf(text, "%s%s", i ? ", " : "", formats[i]->name);
	g_set_error_literal(error, STACKTAP_ERROR, ERROR_UNSUPPORTED, text->str);
}

const Importer *importer_of(Input *input, GError **error)
{
	g_autoptr(GError) json_problem = NULL;

	for (size_t i = 0; !input->decompressor && i < G_N_ELEMENTS(formats); i++)
		if (formats[i]->recognizes_file && formats[i]->recognizes_file(input->fd))
			return formats[i];
	const Importer *format = recognize_json(input, &json_problem);
	if (!format && !json_problem)
		format = recognize(input->start, input->start_size);
	if (!format)
		refuse_unknown(input, json_problem, error);
	return format;
}

bool importer_check_sliceable(const Importer *importer, const Input *input, GError **error)
{
	return importer == &stk_importer || importer == &ring_importer ||
	       fail(error, ERROR_USAGE,
	            "%s (%s) cannot go into a .stk file, which takes only stacktap's traces and "
	            "rings; write *.pb.gz or *.json.gz instead",
	            input->name, importer->name);
}

bool importer_read(Input *input, Profile *profile, GError **error)
{
	const Importer *importer = importer_of(input, error);
	if (!importer || (profile->draft && !importer_check_sliceable(importer, input, error)))
		return false;
	bool is_read = importer->read_file ? importer->read_file(input, profile, error)
	                                   : importer->read(&input->source, profile, error);
	const char *damage = input_damage(input);

	recordings_end_one(&profile->recordings);
	if (importer != &stk_importer && importer != &ring_importer)
		recordings_add_boot(&profile->recordings, 0);
	if (damage && is_read)
		quality_add_gap(&profile->quality,
		                &(Gap){ .kind = GAP_DAMAGE, .description = (char *)damage });
	else if (damage)
		g_prefix_error(error, "%s; ", damage);
	return is_read && profile_check_sums(profile, input->name, error);
}

bool importers_finish(Profile *profile, GError **error)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (formats[i]->finish)
			formats[i]->finish(profile);
	return profile_check_sums(profile, "the input", error);
}

bool importer_dump(Input *input, FILE *out, GError **error)
{
	const Importer *format = importer_of(input, error);

	if (format && format->dump_file)
		return format->dump_file(input, out, error);
	if (format && !format->dump)
		return fail(error, ERROR_UNSUPPORTED,
		            "%s (%s) has no records to print; convert it to folded stacks",
		            input->name, format->name);
	return format && format->dump(&input->source, out, error);
}

bool importer_sees_recording(const uint8_t *start, size_t size)
{
	const Importer *format = recognize(start, size);

	return format && format->is_recording;
}
