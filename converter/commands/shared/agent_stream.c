#include "converter/commands/shared/agent_stream.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/deputy.h"
#include "common/base/error.h"
#include "common/base/fd.h"
#include "converter/commands/shared/agent_process.h"

#define START_REQUEST "begin"
#define WAIT_REQUEST "wait"

enum { READER, WRITER };

struct AgentStream {
	Deputy *deputy;
	int trace[2];
	int messages[2];

	/* The deputy's. */
	char *const *arguments;
	AgentSetup setup;
	pid_t agent; /* 0 before it has started, and -1 when it is gone */
};

static void close_ends(AgentStream *stream, int end)
{
	fd_clear(&stream->trace[end]);
	fd_clear(&stream->messages[end]);
}

static bool start(AgentStream *stream, GError **error)
{
	stream->agent = -1;
	bool has_started =
		agent_process_start(stream->arguments, &stream->setup, &stream->agent, error);

	close_ends(stream, READER);
	close_ends(stream, WRITER);
	return has_started;
}

static void obey(const AgentStream *stream, AgentOrder order)
{
	int number = order == AGENT_INTERRUPT ? SIGINT
	             : order == AGENT_HANG_UP ? SIGHUP
	             : order == AGENT_SUSPEND ? SIGTSTP
	                                      : SIGCONT;

	if (stream->setup.is_aside && order != AGENT_STOP)
		killpg(stream->agent, number);
	if (order == AGENT_SUSPEND || order == AGENT_RESUME)
		return;
	kill(stream->agent, SIGTERM);
	kill(stream->setup.is_aside ? -stream->agent : stream->agent, SIGCONT);
}

static int reap(AgentStream *stream)
{
	int status = 0;

	TEMP_FAILURE_RETRY(waitpid(stream->agent, &status, 0));
	stream->agent = -1;
	return status;
}

static bool answer(void *context, const char *request, int *fd, GError **error)
{
	AgentStream *stream = context;

	if (!stream->agent)
		return start(stream, error);
	if (stream->agent < 0)
		return fail(error, ERROR_FAILED, "the agent has ended");
	if (g_str_equal(request, WAIT_REQUEST))
		*fd = fd_from_memory(&(int){ reap(stream) }, sizeof(int));
	else
		obey(stream, *request);
	return true;
}

static void tidy_up(void *context)
{
	AgentStream *stream = context;

	if (stream->agent <= 0)
		return;
	obey(stream, AGENT_STOP);
	reap(stream);
}

AgentStream *agent_stream_new(char *const *arguments, bool is_aside, GError **error)
{
	g_autoptr(AgentStream) stream = g_new(AgentStream, 1);

	*stream = (AgentStream){ .trace = { -1, -1 },
		                 .messages = { -1, -1 },
		                 .arguments = arguments };
	if (pipe2(stream->trace, O_CLOEXEC) < 0 ||
	    (is_aside && isatty(STDERR_FILENO) && pipe2(stream->messages, O_CLOEXEC) < 0)) {
		error_set_from_errno(error, "cannot make a pipe");
		return NULL;
	}
	stream->setup = (AgentSetup){
		.output = stream->trace[WRITER],
		.messages = stream->messages[WRITER] < 0 ? STDERR_FILENO : stream->messages[WRITER],
		.is_aside = is_aside,
	};
	sigemptyset(&stream->setup.mask);
	stream->deputy = deputy_new((DeputyTask){ answer, tidy_up, stream }, error);
	close_ends(stream, WRITER);
	if (!stream->deputy || !deputy_ask(stream->deputy, START_REQUEST, NULL, error))
		return NULL;
	return g_steal_pointer(&stream);
}

void agent_stream_free(AgentStream *stream)
{
	if (!stream)
		return;
	deputy_free(stream->deputy);
	close_ends(stream, READER);
	close_ends(stream, WRITER);
	g_free(stream);
}

int agent_stream_trace(const AgentStream *stream)
{
	return stream->trace[READER];
}

int agent_stream_messages(const AgentStream *stream)
{
	return stream->messages[READER];
}

void agent_stream_order(AgentStream *stream, AgentOrder order)
{
	deputy_ask(stream->deputy, (char[]){ (char)order, '\0' }, NULL, NULL);
}

int agent_stream_finish(AgentStream *stream)
{
	auto_fd int fd = -1;
	int status;

	if (!deputy_ask(stream->deputy, WAIT_REQUEST, &fd, NULL) ||
	    !fd_read_at(fd, &status, sizeof status, 0))
		return EXIT_FAILED;
	return agent_process_status(status);
}
