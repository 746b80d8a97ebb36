#include "converter/transform/allocator_frames.h"

#include "converter/profile/rewrite.h"
#include "converter/runtime/runtimes.h"

/* Only names that a language or an allocator defines. A program's own wrappers stay. */
static const char *const WRAPPERS[] = {
	/* C, with the prefixes of glibc, musl, jemalloc, tcmalloc and mimalloc */
	"(__libc_|__GI___libc_|__|default_|je_|_rjem_|tc_|mi_)?"
	"([mcv]alloc|pvalloc|realloc(array)?|aligned_alloc|(posix_)?memalign|(m|r)allocx|mmap(64)?|"
	"mremap)(_impl)?",
	/* C++ */
	"operator new( ?\\[\\])?|tc_new(array)?(_\\w+)?",
	"(std|__gnu_cxx)::(\\w+::)*((__)?(new_)?allocator(_traits)?::allocate(_at_least)?"
	"|_Vector_base::_M_allocate|__libcpp_(allocate|operator_new)|__allocate_at_least)",
	/* Rust */
	"(__rustc::)?__(rust|rdl|rg)_(alloc|alloc_zeroed|realloc)",
	"<?alloc::(alloc|raw_vec|vec|boxed|string|rc|sync)::.*|<.* as alloc::vec::spec_.*",
	"<std::alloc::.*|std::sys::(\\w+::)*alloc::.*|hashbrown::raw::alloc::.*",
	/* Go */
	"runtime\\.(mallocgc\\w*|newobject|newarray|makeslice(copy|64)?|growslice|profilealloc|"
	"mProf_Malloc)",
	NULL,
};

typedef enum { UNJUDGED, WRAPPER, NO_WRAPPER } Judgement;

typedef struct {
	GRegex *wrappers;
	uint8_t *judgements; /* by FunctionId */
	StackId *stacks;     /* by SampleId */
	SampleId next;
} Trimming;

static GRegex *compile_wrappers(void)
{
	g_autofree char *any = g_strjoinv("|", (char **)WRAPPERS);
	g_autoptr(GString) pattern = g_string_new("^(");

	g_string_append(pattern, any);
	for (size_t i = 0; i < known_runtime_count; i++)
		if (known_runtimes[i]->allocators)
			g_string_append_printf(pattern, "|%s", known_runtimes[i]->allocators);
	g_string_append(pattern, ")(\\.(cold|part|isra|constprop|lto_priv|llvm)\\b.*)?$");
	return g_regex_new(pattern->str, G_REGEX_RAW, 0, NULL);
}

/* Without parameters, template arguments and result type. Rust's <T as Trait>::f stays whole. */
static char *bare_name(const char *name)
{
	GString *bare = g_string_new(NULL);
	unsigned depth = 0;

	if (*name == '<')
		return g_string_free(g_string_append(bare, name), FALSE);
	for (const char *at = name; *at && (depth || *at != '('); at++) {
		depth += *at == '<';
		if (!depth && *at == ' ' && !g_str_has_prefix(bare->str, "operator"))
			g_string_truncate(bare, 0);
		else if (!depth)
			g_string_append_c(bare, *at);
		depth -= depth && *at == '>';
	}
	return g_string_free(bare, FALSE);
}

static bool is_wrapper(const Profile *profile, Trimming *trimming, Frame frame)
{
	uint8_t *judgement = &trimming->judgements[frame.function];

	if (frame.kind != FRAME_NATIVE)
		return false;
	if (*judgement == UNJUDGED) {
		g_autofree char *name = bare_name(
			profile_string(profile, profile_function(profile, frame.function).name));

		*judgement =
			g_regex_match(trimming->wrappers, name, 0, NULL) ? WRAPPER : NO_WRAPPER;
	}
	return *judgement == WRAPPER;
}

/* A wrapper also goes if the leaf is only inlined into it, as its checks and helpers are. */
static StackId trim(const Profile *profile, Trimming *trimming, StackId stack)
{
	for (StackId at = stack; profile_stack(profile, at).parent;
	     at = profile_stack(profile, at).parent) {
		Frame frame = profile_frame(profile, profile_stack(profile, at).frame);

		if (is_wrapper(profile, trimming, frame))
			stack = profile_stack(profile, at).parent;
		else if (!(frame.flags & FRAME_INLINED))
			break;
	}
	return stack;
}

/* Its leaf is a return address, so no sample of the clock has the same stack. */
static bool is_of_heap(const Profile *profile, SampleId sample)
{
	for (MetricId id = 0; id < profile->metrics->len; id++)
		if (profile_value(profile, sample, id) && !profile_metric_is_heap(profile, id))
			return false;
	return true;
}

static bool move_sample(G_GNUC_UNUSED Profile *profile, Sample *sample, void *context)
{
	Trimming *trimming = context;

	sample->stack = trimming->stacks[++trimming->next];
	return true;
}

void allocator_frames_drop(Profile *profile)
{
	if (profile_topic_metric(profile, TOPIC_ALLOCATED, UNIT_BYTES) == NO_METRIC)
		return;
	g_autoptr(GRegex) wrappers = compile_wrappers();
	g_autofree uint8_t *judgements = g_new0(uint8_t, profile->functions.count + 1);
	g_autofree StackId *stacks = g_new0(StackId, profile->samples.count + 1);
	Trimming trimming = { wrappers, judgements, stacks, 0 };

	for (SampleId id = 1; id <= profile->samples.count; id++) {
		StackId stack = profile_sample(profile, id).stack;

		stacks[id] = is_of_heap(profile, id) ? trim(profile, &trimming, stack) : stack;
	}
	profile_rewrite_samples(profile, move_sample, &trimming);
}
