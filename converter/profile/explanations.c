/* The words for each cause and its cure. */
#include "common/base/units.h"
#include "converter/profile/assessment.h"
#include "converter/profile/module_problems.h"

Explanation explain_truncation(const Truncation *cut)
{
	if (cut->why)
		return *cut->why;
	switch (cut->end) {
	case STACK_TOO_DEEP:
		return (Explanation){ "too_deep", "the stack is deeper than the agent walks",
			              "lower -F: a walk may take half the time between samples, up "
			              "to 16,384 frames" };
	case STACK_NO_UNWIND_INFO:
		return (Explanation){ "no_unwind_info",
			              "the code has no unwind information, and its instructions do "
			              "not tell its frame",
			              "give its assembly .cfi directives, or build it with "
			              "-fasynchronous-unwind-tables" };
	case STACK_BAD_UNWIND_INFO:
		return (Explanation){ "bad_unwind_info",
			              "the unwind information leads to no caller",
			              "check the .cfi directives of its assembly; nothing if it "
			              "was switching stacks" };
	case STACK_UNREADABLE:
		return (Explanation){ "stack_unreadable", "the stack's memory was not resident",
			              "keep the target from being swapped out" };
	case STACK_COPY_TOO_SHORT:
		return (Explanation){ "copy_too_short",
			              "a large stack was seen before its code was known",
			              "record for longer; this passes after a few samples" };
	case STACK_UNMAPPED_ADDRESS:
		return (Explanation){ "unmapped_address",
			              "a function's return address is none that a call left",
			              "record without any tracer that replaces return addresses, "
			              "such as uftrace; else look for an overwritten stack" };
	case STACK_MODULE_UNREADABLE:
		return *explain_module_problem(MODULE_PROBLEM_NONE);
	case STACK_CODE_REPLACED:
		return (Explanation){ "code_replaced", "the code had just been mapped or unmapped",
			              "nothing; this happens around exec, dlopen and dlclose" };
	case STACK_AGENT_BEHIND:
		return (Explanation){ "agent_behind", "the agent had no room for a stack copy",
			              "lower -F, or give the agent more CPU time" };
	case STACK_FOREIGN_ABI:
		return (Explanation){ "foreign_abi", "the process is 32-bit",
			              "profile a 64-bit build" };
	case STACK_OVER_BUDGET:
		return (Explanation){ "over_budget", "the agent had spent its budget of CPU time",
			              "raise the agent's --budget" };
	case STACK_OTHER_STACK:
		return (Explanation){ "other_stack",
			              "a runtime had switched stacks, and its state was not known",
			              "record with stacktap-agent, which follows Go there from a "
			              "process's second sample on" };
	case STACK_RUNTIME_LIMIT:
		return (Explanation){
			"runtime_limit", "Go's heap profile keeps only so many frames",
			"build with Go 1.23 or later, which keeps 128 and not 32; for "
			"more, run it with GODEBUG=profstackdepth=1024"
		};
	case STACK_WHOLE:
	case STACK_NO_USER_PART:
	case STACK_END_COUNT:
		break;
	}
	return (Explanation){ "unknown", "the cause is unknown", "try a newer stacktap" };
}

Explanation explain_gap(const Gap *gap)
{
	static const Explanation explanations[] = {
		[GAP_LOSS] = { "loss", "lost", "lower -F, or give the agent more CPU time" },
		[GAP_DAMAGE] = { "damage", "damaged", "copy the input again from its source" },
		[GAP_MISSING] = { "missing", "missing", "give every file of the recording" },
		[GAP_CUT_SHORT] = { "cut_short", "cut short",
		                    "end the agent with Ctrl-C or SIGTERM, then copy the trace" },
		[GAP_NOT_RECORDING] = { "not_recording", "not recording",
		                        "keep the agent running" },
		[GAP_UNDECLARED] = { "undeclared", "left out",
		                     "try a newer stacktap; 'stacktap dump' shows the samples" },
	};
	Explanation explanation = explanations[gap->kind];

	if (gap->cure)
		explanation.cure = gap->cure;
	return explanation;
}

char *explain_gap_time(const Profile *profile, const Gap *gap)
{
	if (!gap->from_ns || !profile->start_ns)
		return NULL;
	ShortText offset =
		format_duration(MAX(gap->from_ns, profile->start_ns) - profile->start_ns);
	const char *start = gap->from_ns > profile->start_ns ? offset.text : "the start";

	if (gap->to_ns <= gap->from_ns)
		return g_strdup_printf("at %s", start);
	return g_strdup_printf("at %s, for %s", start,
	                       format_duration(gap->to_ns - gap->from_ns).text);
}

char *assessment_noun(const Assessment *assessment)
{
	const char *noun = assessment->is_sampled ? "sample" : "stack";
	const char *ending = assessment->samples == 1 ? "" : "s";

	return g_strconcat(noun, ending, assessment->metric ? " of " : NULL, assessment->metric,
	                   NULL);
}
