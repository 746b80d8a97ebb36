#include "converter/annotate/annotation.h"

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "converter/annotate/code_listing.h"
#include "converter/annotate/line_listing.h"
#include "converter/profile/values.h"
#include "converter/source/languages.h"

typedef struct {
	Sheet sheet;
	const AnnotationOptions *options;
	GHashTable *codes; /* by ModuleId: a MachineCode, or NULL if it has none */
} Annotation;

static Function function_of(const Annotation *annotation, const Spot *spot)
{
	return profile_function(annotation->sheet.profile, spot->function);
}

/* With or without its scope and its parameters. */
static bool is_named_exactly(const Annotation *annotation, const Spot *spot)
{
	const char *pattern = annotation->options->pattern;
	const char *name =
		profile_string(annotation->sheet.profile, function_of(annotation, spot).name);
	g_autofree char *word = language_word_of(name);

	return pattern && (!g_strcmp0(word, pattern) ||
	                   (g_str_has_prefix(name, pattern) && strchr("(", name[strlen(pattern)])));
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const Annotation *annotation = context;
	const Spot *a = *(Spot *const *)left, *b = *(Spot *const *)right;
	int self = compare_magnitudes(a->cost.self, b->cost.self);
	int total = compare_magnitudes(a->cost.total, b->cost.total);

	return is_named_exactly(annotation, b) - is_named_exactly(annotation, a)
	               ?: annotation->options->pattern ? total ?: self : self ?: total;
}

static MachineCode *code_of(const Annotation *annotation, ModuleId module)
{
	g_autoptr(GError) error = NULL;
	void *code;

	if (g_hash_table_lookup_extended(annotation->codes, GUINT_TO_POINTER(module), NULL, &code))
		return code;
	code = machine_code_open(annotation->sheet.profile, module,
	                         annotation->options->sources->symbols->places, &error);
	if (error)
		sheet_warn(&annotation->sheet, error->message);
	g_hash_table_insert(annotation->codes, GUINT_TO_POINTER(module), code);
	return code;
}

static bool is_in_a_file(const Module *module)
{
	return module->path && (module->kind == MODULE_FILE || module->kind == MODULE_VDSO);
}

static void explain_missing_lines(const Sheet *sheet, Function function)
{
	const Profile *profile = sheet->profile;
	const Module *module = profile_module(profile, function.module);
	g_autofree char *text =
		is_in_a_file(module) && !function.file
			? g_strdup_printf(
				  "%s has no lines: %s; build it with -g, or give its debug "
				  "file with --debug-dir or --debuginfod",
				  profile_module_name(profile, function.module),
				  module->names_problem
					  ? profile_string(profile, module->names_problem)
					  : "there is no debug information for this code")
			: g_strdup_printf("the profile has no lines within %s",
	                                  profile_string(profile, function.name));

	sheet_warn(sheet, text);
}

static void print_function(const Annotation *annotation)
{
	const Sheet *sheet = &annotation->sheet;
	Function function = function_of(annotation, sheet->function);
	bool has_lines = line_listing_has_lines(sheet->function);
	bool has_code = sheet->function->addresses &&
	                is_in_a_file(profile_module(sheet->profile, function.module));
	bool shows_code = annotation->options->shows_code;

	if (!has_lines)
		explain_missing_lines(sheet, function);
	if (shows_code && !has_code)
		sheet_warn(sheet, "--asm shows only the code of programs and libraries, and not "
		                  "that of a runtime's functions or of the kernel");
	line_listing_print(sheet);
	if (sheet->function->addresses && (shows_code || !has_lines))
		code_listing_print(sheet, shows_code && has_code
		                                  ? code_of(annotation, function.module)
		                                  : NULL);
}

static uint64_t whole_of(const Profile *profile, MetricId metric)
{
	uint64_t whole = 0;

	for (SampleId id = 1; id <= profile->samples.count; id++)
		whole += magnitude(profile_value(profile, id, metric));
	return whole;
}

bool annotation_print(Profile *profile, const bool *wanted, const AnnotationOptions *options,
                      FILE *out, GError **error)
{
	MetricId metric = profile->default_metric;
	g_auto(Spots) spots = spots_find(profile, metric, wanted);
	g_autoptr(SourceFiles) sources = source_files_new(profile, options->sources);
	g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GPtrArray) missing = g_ptr_array_new();
	g_autoptr(GHashTable) codes =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)machine_code_free);
	Annotation annotation = { { profile, metric, sources, out, said, missing,
		                    options->hides_inlined, NULL },
		                  options,
		                  codes };
	guint count = spots.functions->len;
	guint shown = options->limit ? MIN(options->limit, count) : count;
	uint64_t whole = whole_of(profile, metric);

	if (!count)
		return fail(error, ERROR_ABSENT,
		            "no such function has any %s; 'stacktap info' lists the metrics for "
		            "--metric",
		            profile_metric_name(profile, metric));
	g_ptr_array_sort_with_data(spots.functions, compare_functions, &annotation);
	for (guint i = 0; i < shown && !ferror(out); i++) {
		annotation.sheet.function = spots.functions->pdata[i];
		fputs(i ? "\n" : "", out);
		sheet_add_title(&annotation.sheet, whole);
		print_function(&annotation);
	}
	fflush(out);
	sheet_warn_of_missing(&annotation.sheet);
	if (shown < count && options->pattern)
		log_line("%s of %s functions %s shown; -n 0 shows all", format_count(shown).text,
		         format_count(count).text, shown == 1 ? "is" : "are");
	return true;
}
