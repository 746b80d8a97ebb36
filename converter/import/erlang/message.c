#include "converter/import/erlang/message.h"

#include <inttypes.h>

#include "converter/import/shared/interval.h"

/* A time of day below a hundred megaseconds would be before 1973, so it is CPU time. */
enum { MILLION = 1000 * 1000, MIN_MEGASECONDS = 100, MAX_MEGASECONDS = 4000 };

/* Just before the monotonic time at which a node starts. */
#define MONOTONIC_ORIGIN_NS (-(INT64_C(1) << 59) - 1)

/* Without the `arity` flag, a call has the list of its arguments. */
static void read_function(Cursor term, ErlangMessage *message)
{
	char module[ERLANG_ATOM_SIZE], name[ERLANG_ATOM_SIZE];

	*message->function = '\0';
	if (erlang_term_enter_tuple(&term) != 3)
		return;
	erlang_term_atom(&term, module);
	erlang_term_atom(&term, name);
	int64_t arity = erlang_term_length_or_integer(&term);
	if (!term.failed)
		g_snprintf(message->function, sizeof message->function, "%s:%s/%" PRId64, module,
		           name, arity);
}

static bool read_triple_time(Cursor *term, ErlangMessage *message)
{
	uint64_t megaseconds = erlang_term_integer(term);
	uint64_t seconds = erlang_term_integer(term);
	uint64_t microseconds = erlang_term_integer(term);

	message->clock = megaseconds < MIN_MEGASECONDS ? ERLANG_CLOCK_CPU : ERLANG_CLOCK_UNIX;
	message->time_ns =
		(int64_t)(((megaseconds * MILLION + seconds) * MILLION + microseconds) * 1000) ?: 1;
	return megaseconds <= MAX_MEGASECONDS && seconds < MILLION && microseconds < MILLION;
}

/* {Mega, Seconds, Micro}, or monotonic nanoseconds: alone, or in a pair with a serial number. */
static bool read_time(Cursor *term, ErlangMessage *message)
{
	unsigned size = erlang_term_enter_tuple(term);

	if (size == 3)
		return read_triple_time(term, message);
	int64_t time_ns = erlang_term_integer(term);

	if ((size && size != 2) || time_ns <= MONOTONIC_ORIGIN_NS ||
	    time_ns >= MAX_TIME_NS + MONOTONIC_ORIGIN_NS)
		return false;
	message->clock = ERLANG_CLOCK_MONOTONIC;
	message->time_ns = time_ns - MONOTONIC_ORIGIN_NS;
	return true;
}

bool erlang_message_read(Cursor term, ErlangMessage *message)
{
	g_autofree G_GNUC_UNUSED void *inflated = erlang_term_open(&term);
	unsigned items = erlang_term_enter_tuple(&term);

	erlang_term_atom(&term, message->kind);
	bool has_time = g_str_equal(message->kind, "trace_ts");
	if (items < 4 || (!has_time && !g_str_equal(message->kind, "trace")))
		return false;
	erlang_term_pid(&term, &message->process, &message->serial);
	erlang_term_atom(&term, message->kind);
	read_function(term, message);
	erlang_term_skip(&term, items - 4);
	message->clock = ERLANG_CLOCK_NONE;
	message->time_ns = 0;
	return (!has_time || read_time(&term, message)) && !term.failed;
}
