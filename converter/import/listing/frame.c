#include "converter/import/listing/frame.h"

#include "converter/import/listing/line.h"

enum { LONGEST_ADDRESS = 16, SHORTEST_WORDLIKE_ADDRESS = 8 };

/* Where the kernel's stacks begin, and what the shortened ones tend to have. No program has them.
 */
static const char *const KERNEL_PREFIXES[] = {
	"entry_SYS",
	"do_syscall_64",
	"asm_exc_",
	"asm_sysvec_",
	"asm_common_interrupt",
	"ret_from_fork",
	"secondary_startup_64",
	"common_startup_64",
	"apic_timer_interrupt",
	"ret_from_intr",
	"system_call_fastpath",
	"el0t_",
	"el0_sync",
	"el0_svc",
	"el0_irq",
	"el1h_",
	"__primary_switched",
	"__secondary_switched",
	"system_call_common",
	"system_call_vectored",
	"__x64_sys_",
	"__arm64_sys_",
	"ksys_",
	"finish_task_switch",
	"bpf_trace_run",
	NULL,
};
static const char *const KERNEL_MODULES[] = {
	"kernel", "unix", "genunix", "mach_kernel", "vmlinux", NULL,
};

static bool starts_with_any(Text text, const char *const *prefixes)
{
	while (*prefixes && !text_starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

/* "face" and "add" are names. */
static bool parse_address(Text word, uint64_t *address)
{
	uint64_t value = 0;

	if (listing_drop_prefix(&word, "[<"))
		text_drop_suffix(&word, ">]");
	if (!word.size || (!g_ascii_isdigit(*word.start) && word.size < SHORTEST_WORDLIKE_ADDRESS))
		return false;
	listing_drop_prefix(&word, "0x");
	if (word.size > LONGEST_ADDRESS)
		return false;
	for (size_t i = 0; i < word.size; i++) {
		if (!g_ascii_isxdigit(word.start[i]))
			return false;
		value = value << 4 | (unsigned)g_ascii_xdigit_value(word.start[i]);
	}
	*address = value;
	return true;
}

static bool take_address(Text *line, uint64_t *address)
{
	Text rest = *line, word = text_take_first_word(&rest);

	if (listing_drop_prefix(&word, "#") ? listing_is_number(word)
	                                    : text_starts_with(rest, "[<"))
		word = text_take_first_word(&rest);
	if (!parse_address(word, address))
		return false;
	*line = rest;
	return true;
}

/* Past "+12" or "+0xc", or NULL. */
static const char *skip_offset(const char *at, const char *end)
{
	if (*at != '+')
		return NULL;
	bool is_hex = text_starts_with(text_between(at, end), "+0x");
	const char *digits = at += is_hex ? strlen("+0x") : 1;

	while (at < end && (is_hex ? g_ascii_isxdigit(*at) : g_ascii_isdigit(*at)))
		at++;
	return at > digits ? at : NULL;
}

/* "(PATH)", "(PATH+0x2c)" or "[NAME]" */
static bool parse_module(Text text, ListedFrame *frame)
{
	if (!(text_starts_with(text, "(") && text_drop_suffix(&text, ")")) &&
	    !(text_starts_with(text, "[") && text_drop_suffix(&text, "]")))
		return false;
	text = text_between(text.start + 1, text_end(text));
	const char *plus = memrchr(text.start, '+', text.size);

	if (plus && text_starts_with(text_between(plus, text_end(text)), "+0x"))
		text = text_between(text.start, plus);
	frame->is_inlined |= text_is(text, "inlined");
	if (!text_is(text, "inlined") && !text_is(text, UNKNOWN_FRAME_NAME))
		frame->printed.module = text;
	return true;
}

/* The colon of a ":LINE" that ends the text, or NULL. */
static const char *find_line_number(Text text, uint32_t *line)
{
	const char *colon = memrchr(text.start, ':', text.size);
	int64_t number;

	if (!colon || !listing_parse_number(text_between(colon + 1, text_end(text)), &number))
		return NULL;
	*line = (uint32_t)number;
	return colon;
}

/* The name ends at the first offset after which the rest makes sense. */
static Text take_symbol(Text text, ListedFrame *frame)
{
	uint32_t line = 0;
	const char *end = text_end(text), *colon = find_line_number(text, &line);

	for (const char *at = text.start + 1; at < end; at++) {
		const char *rest = skip_offset(at, end);

		if (!rest || (rest < end && *rest != ' ' && *rest != '@'))
			continue;
		if (rest == end || parse_module(text_between(rest + 1, end), frame))
			return text_between(text.start, at);
		if (colon && colon > rest) {
			frame->file = text_between(rest + 1, colon);
			frame->line = line;
			return text_between(text.start, at);
		}
	}
	return text;
}

/* An object that the loader has put in another link map has a second backtick. */
static bool take_dtrace_module(Text *text, ListedFrame *frame)
{
	const char *start = text->start, *tick;

	while ((tick = memchr(text->start, '`', text->size)) && tick + 1 < text_end(*text)) {
		frame->printed.module = text_between(text->start, tick);
		*text = text_between(tick + 1, text_end(*text));
	}
	return text->start != start;
}

/* Leaves only its module, if it has one. */
static bool take_lack_of_name(Text *text, ListedFrame *frame)
{
	Text rest = *text, word = text_take_first_word(&rest);

	if (!text_is(word, UNKNOWN_FRAME_NAME) && !text_is(word, "unknown") &&
	    !text_is(word, "Unknown") && !parse_address(word, &frame->printed.address))
		return text_is(*text, "<null sym>");
	return !rest.size || parse_module(rest, frame);
}

static bool is_of_kernel(const PrintedFrame *frame, bool is_dtraces)
{
	for (const char *const *module = KERNEL_MODULES; *module; module++)
		if (text_is(frame->module, *module))
			return true;
	/* On Solaris, libraries lie at addresses that Linux keeps for its kernel. */
	if (frame->address && !is_dtraces)
		return address_is_kernels(frame->address);
	/* macOS has kernel.release.t6000. */
	return frame->module.size ? text_starts_with(frame->module, "kernel.")
	                          : starts_with_any(frame->symbol, KERNEL_PREFIXES) ||
	                                    text_is(frame->symbol, "__schedule");
}

ListedFrame listed_frame_parse(Text line)
{
	ListedFrame frame = { .is_missed = text_starts_with(line, "[Missed ") };

	if (frame.is_missed) {
		const char *bracket = memchr(line.start, ']', line.size);

		frame.printed.symbol = bracket ? text_between(line.start, bracket + 1) : line;
		frame.is_kernel = text_starts_with(line, "[Missed Kernel");
		return frame;
	}
	frame.is_kernel = text_drop_suffix(&line, "_[k]");
	frame.is_inlined = listing_drop_prefix(&line, "[inlined] ");
	bool has_address = take_address(&line, &frame.printed.address);
	bool is_dtraces = !has_address && take_dtrace_module(&line, &frame);

	if (!take_lack_of_name(&line, &frame) &&
	    !(has_address && !text_holds(line, " ") && parse_module(line, &frame)))
		frame.printed.symbol = take_symbol(line, &frame);
	frame.is_kernel |= is_of_kernel(&frame.printed, is_dtraces);
	return frame;
}

bool listed_frame_is_tracing(const ListedFrame *frame)
{
	static const char *const prefixes[] = { "bpf_prog_", "bpf_trace_run", "__bpf_trace_",
		                                "__traceiter_", NULL };

	return starts_with_any(frame->printed.symbol, prefixes);
}
