#include "converter/commands/top/live.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/fd.h"
#include "common/base/text.h"
#include "converter/commands/shared/agent_stream.h"
#include "converter/commands/shared/unprivileged.h"
#include "converter/commands/top/display.h"
#include "converter/commands/top/refresher.h"
#include "converter/commands/top/screen.h"
#include "converter/commands/top/signals.h"
#include "converter/profile/verdict.h"

#define USUAL_VIEW_NS (5 * NS_PER_SECOND)

enum { READ_SIZE = 64 << 10, MOST_TYPED = 1024, INTERRUPTED_STATUS = 128 + SIGINT };
enum { WAIT_SIGNALS, WAIT_KEYS, WAIT_MESSAGES, WAIT_TRACE, WAIT_COUNT };

typedef struct {
	const LiveOptions *options;
	AgentStream *agent;
	Refresher refresher;
	Display display;
	struct pollfd waits[WAIT_COUNT];

	bool was_stopped; /* and did not end by itself */
	bool was_quit;
	bool is_over; /* nothing more is shown, though the agent may still wait for its command */
	int verdict;
	GError *failure;
} Live;

static void stop(Live *live, AgentOrder order)
{
	live->was_stopped = true;
	display_close(&live->display);
	agent_stream_order(live->agent, order);
}

/* Only the first reading can tell of a wrong --metric. That of calls comes with the first call. */
static bool is_misuse(const Live *live, const Reading *reading)
{
	return g_error_matches(reading->absence, STACKTAP_ERROR, ERROR_USAGE) &&
	       !given_options_have(live->options->agent, OPTION_CALLS);
}

static void refresh(Live *live, int64_t last_ns)
{
	Reading *reading = refresher_read(&live->refresher, last_ns, &live->failure);

	if (reading && is_misuse(live, reading)) {
		live->failure = g_steal_pointer(&reading->absence);
		g_clear_pointer(&reading, reading_free);
	}
	if (reading)
		display_show(&live->display, reading);
	if (!reading || live->display.failure) {
		live->is_over = true;
		stop(live, AGENT_INTERRUPT);
	}
}

/* The last table stays in the terminal. After a whole run it covers all that is kept. */
static void conclude(Live *live)
{
	const ProfileOptions *options = live->options->profile;
	const View *view = &live->display.view;

	display_close(&live->display);
	if (live->is_over || !live->refresher.history.end_ns)
		return;
	refresh(live, live->was_stopped || options->times.last ? view->last_ns : LONGEST_VIEW_NS);
	if (!live->is_over && view->reading->profile)
		live->verdict = verdict_announce(view->reading->profile, options->strict);
	else if (options->strict)
		live->verdict = EXIT_POOR_PROFILE;
	live->is_over = true;
}

static void take_trace(Live *live)
{
	History *history = &live->refresher.history;
	char bytes[READ_SIZE];
	ssize_t size = TEMP_FAILURE_RETRY(read(live->waits[WAIT_TRACE].fd, bytes, sizeof bytes));

	if (size <= 0)
		live->waits[WAIT_TRACE].fd = -1;
	else if (!live->is_over && !history_add(history, bytes, size, &live->failure)) {
		live->is_over = true;
		stop(live, AGENT_INTERRUPT);
	}
	if (size <= 0 || history->is_complete) {
		conclude(live);
	} else if (live->display.terminal && !terminal_is_taken(live->display.terminal)) {
		/* Only now, so that an agent which cannot start leaves just its message. */
		terminal_take(live->display.terminal);
		display_draw(&live->display);
	}
}

static void take_keys(Live *live)
{
	View *view = &live->display.view;
	int64_t last_ns = view->last_ns;
	char typed[MOST_TYPED + 1] = "";

	if (read(live->waits[WAIT_KEYS].fd, typed, MOST_TYPED) <= 0) {
		stop(live, AGENT_HANG_UP);
		return;
	}
	for (const char *at = typed; *at;) {
		Key key = key_read(&at);

		if (key == KEY_QUIT) {
			live->was_quit = true;
			stop(live, AGENT_INTERRUPT);
			return;
		}
		view_take_key(view, key, screen_page());
	}
	if (view->last_ns != last_ns && view->reading)
		refresh(live, view->last_ns);
	else
		display_draw(&live->display);
}

static void suspend(Live *live)
{
	Terminal *terminal = live->display.terminal;
	bool was_taken = terminal_is_taken(terminal);

	if (was_taken)
		terminal_give_back(terminal);
	agent_stream_order(live->agent, AGENT_SUSPEND);
	signals_suspend();
	agent_stream_order(live->agent, AGENT_RESUME);
	if (was_taken)
		terminal_take(terminal);
}

static void take_signal(Live *live)
{
	struct signalfd_siginfo received;

	if (read(live->waits[WAIT_SIGNALS].fd, &received, sizeof received) != sizeof received)
		return;
	switch (received.ssi_signo) {
	case SIGTSTP:
		suspend(live);
		break;
	case SIGCONT:
		/* After SIGSTOP, a shell has set its own modes. */
		if (terminal_is_taken(live->display.terminal))
			terminal_take(live->display.terminal);
		break;
	case SIGINT:
	case SIGQUIT:
		stop(live, AGENT_INTERRUPT);
		break;
	case SIGHUP:
		stop(live, AGENT_HANG_UP);
		break;
	case SIGTERM:
		stop(live, AGENT_STOP);
		break;
	default:
		break;
	}
	display_draw(&live->display);
}

static int64_t due_ns(const Live *live)
{
	bool is_idle = live->is_over || live->was_stopped || live->display.view.is_paused;

	return is_idle ? INT64_MAX : refresher_due_ns(&live->refresher);
}

static void take_next(Live *live)
{
	struct pollfd *waits = live->waits;
	const Terminal *terminal = live->display.terminal;
	int64_t wait_ms = (due_ns(live) - monotonic_ns()) / NS_PER_MS + 1;

	waits[WAIT_KEYS].fd = terminal_is_taken(terminal) ? terminal_keyboard(terminal) : -1;
	if (poll(waits, WAIT_COUNT, (int)CLAMP(wait_ms, 0, INT_MAX)) < 0)
		return;
	if (waits[WAIT_MESSAGES].revents &&
	    !messages_read(&live->display.messages, waits[WAIT_MESSAGES].fd))
		waits[WAIT_MESSAGES].fd = -1;
	if (waits[WAIT_SIGNALS].revents)
		take_signal(live);
	else if (waits[WAIT_KEYS].revents)
		take_keys(live);
	else if (waits[WAIT_TRACE].revents)
		take_trace(live);
	else if (monotonic_ns() >= due_ns(live))
		refresh(live, live->display.view.last_ns);
}

/* The agent's arguments, without the two that name its output. */
static char *make_title(char *const *arguments)
{
	g_autoptr(GString) title = g_string_new("stacktap top");
	bool is_command = false;

	for (char *const *word = arguments; *word; word++) {
		is_command |= g_str_equal(*word, "--");
		if (!is_command && g_str_equal(*word, "-o") && g_strcmp0(word[1], "-") == 0)
			word++;
		else
			g_string_append_printf(title, " %s", *word);
	}
	return text_printable(title->str);
}

static bool follow_agent(Live *live, int signals, int *status, GError **error)
{
	struct pollfd *waits = live->waits;

	waits[WAIT_SIGNALS] = (struct pollfd){ signals, POLLIN, 0 };
	waits[WAIT_KEYS] = (struct pollfd){ -1, POLLIN, 0 };
	waits[WAIT_MESSAGES] = (struct pollfd){ agent_stream_messages(live->agent), POLLIN, 0 };
	waits[WAIT_TRACE] = (struct pollfd){ agent_stream_trace(live->agent), POLLIN, 0 };
	while (waits[WAIT_TRACE].fd >= 0)
		take_next(live);
	*status = agent_stream_finish(live->agent);
	messages_finish(&live->display.messages, waits[WAIT_MESSAGES].fd);
	if (!*status || (live->was_quit && *status == INTERRUPTED_STATUS))
		*status = live->verdict;
	if (live->failure) {
		g_propagate_error(error, live->failure);
		return false;
	}
	/* A reader that has had enough, such as head, is no fault. */
	errno = live->display.failure;
	return !errno || errno == EPIPE || fail_errno(error, "cannot write standard output");
}

bool live_run(const LiveOptions *options, int *status, GError **error)
{
	const ProfileOptions *profile = options->profile;
	int64_t last_ns = profile->times.last ? profile->range.from.ns
	                                      : MAX(USUAL_VIEW_NS, options->interval_ns);
	bool has_screen = terminal_is_usable();
	auto_fd int signals = signals_catch();
	g_autoptr(AgentStream) agent = agent_stream_new(options->arguments, has_screen, error);
	g_auto(Places) places = { 0 };
	Live live = { .options = options, .agent = agent };

	if (!agent || !unprivileged_begin(&profile->symbols, &places, error) ||
	    (has_screen && !(live.display.terminal = terminal_new(error))))
		return false;
	refresher_init(&live.refresher, profile, MAX(last_ns, LONGEST_VIEW_NS),
	               options->interval_ns);
	live.refresher.options.symbols.places = &places;
	view_init(&live.display.view, options->table, last_ns);
	live.display.title = make_title(options->arguments);
	live.display.printed.limit = options->has_limit ? options->table.limit : USUAL_ROWS;
	bool is_done = follow_agent(&live, signals, status, error);

	display_clear(&live.display);
	refresher_clear(&live.refresher);
	return is_done;
}
