/* What users type, and the files that the Edit options name. */
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/net/address.h"
#include "converter/profile/grouping.h"
#include "converter/symbols/demangle/demangle.h"
#include "converter/transform/time_range.h"
#include "converter/transform/transform.h"
#include "converter/transform/wasm_names.h"
#include "tests/fuzz/targets.h"

static Profile *profile_of_one_stack(void)
{
	static const char *const names[] = { "main", "dom::Element_Binding::set_id(int)",
		                             "gc_mark" };
	Profile *profile = profile_new();
	StackId stack = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		Function function = { .name = profile_add_string(profile, names[i]) };
		Frame frame = { .function = profile_add_function(profile, function) };

		stack = profile_add_stack(profile, stack, profile_add_frame(profile, frame));
	}
	return profile;
}

/* A wasm module, and the TOML of labels with its templates. */
void fuzz_edit_files(const FuzzInput *input)
{
	g_autoptr(GHashTable) functions = wasm_names_read(input->path, NULL);
	g_autoptr(Profile) profile = profile_of_one_stack();
	g_autoptr(GError) error = NULL;

	label_frames_transform.apply(profile, (char *[]){ (char *)input->path, NULL }, &error);
	(void)functions;
}

static void read_time(const TimeRangeOptions *options)
{
	const TimeSpan recorded = { INT64_C(1700000000000000000), INT64_C(1700000900000000000) };
	g_autoptr(GError) error = NULL;
	TimeRange range;
	TimeSpan span;

	if (time_range_parse(options, &range, &error))
		time_range_resolve(&range, recorded, &span, &error);
}

/* Durations, sizes, times, addresses and symbols. */
void fuzz_words(const FuzzInput *input)
{
	g_autofree char *text =
		g_strndup(input->size ? (const char *)input->bytes : "", input->size);
	g_autofree char *printable = text_printable(text);
	Address address;
	Grouping grouping;
	uint64_t bytes;
	int64_t ns;

	g_assert(g_utf8_validate(printable, -1, NULL) && !strpbrk(printable, "\033\n\r"));
	g_assert(!parse_duration("-d", text, &ns, NULL) || ns > 0);
	g_assert(!parse_size("--ring", text, &bytes, NULL) || bytes > 0);
	address_parse("--send", text, &address, NULL);
	grouping_parse(text, &grouping, NULL);
	read_time(&(TimeRangeOptions){ .from = text });
	read_time(&(TimeRangeOptions){ .last = text });
	g_free(demangle(text));
	g_free(symbol_without_clone_suffix(text));
}
