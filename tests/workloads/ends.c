/* ends HOW: dies, or survives a fault, in the way that is named. It waits for a line first. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

static int *volatile nowhere;
static void (*volatile no_code)(void);
static volatile int done;
static sigjmp_buf recovery;

FRAME static void write_nowhere(void)
{
	*nowhere = 1;
}

FRAME static void call_nowhere(void)
{
	no_code();
	done++;
}

FRAME static void give_up(void)
{
	abort();
}

FRAME static void hoard(void)
{
	for (int i = 0; i < 256; i++)
		nowhere = memset(malloc(1 << 20), 1, 1 << 20);
}

FRAME static void await_end(void)
{
	pause();
	done++;
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	kill(getpid(), number);
}

static void report_and_abort(int number)
{
	done = number;
	abort();
}

static void report_and_exit(int number)
{
	_exit(number);
}

static void recover(int number)
{
	siglongjmp(recovery, number);
}

static const struct Way {
	const char *name;
	void (*act)(void);
	void (*handler)(int);
	int flags;
} WAYS[] = {
	{ "fault", write_nowhere, SIG_DFL, 0 },
	{ "stray-call", call_nowhere, SIG_DFL, 0 },
	{ "abort", give_up, SIG_DFL, 0 },
	{ "raise-again", write_nowhere, raise_again, SA_NODEFER },
	{ "handler-aborts", write_nowhere, report_and_abort, 0 },
	{ "handler-exits", write_nowhere, report_and_exit, 0 },
	{ "recover", write_nowhere, recover, 0 },
	{ "hoard", hoard, SIG_DFL, 0 },
	{ "wait", await_end, SIG_DFL, 0 },
};

FRAME static void *serve(void *context)
{
	const struct Way *way = context;

	if (!sigsetjmp(recovery, 1))
		way->act();
	exit(2);
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc == 2 && i < sizeof WAYS / sizeof *WAYS; i++) {
		const struct Way *way = &WAYS[i];
		pthread_t thread;

		if (strcmp(argv[1], way->name) != 0)
			continue;
		sigaction(SIGSEGV,
		          &(struct sigaction){ .sa_handler = way->handler, .sa_flags = way->flags },
		          NULL);
		getchar();
		pthread_create(&thread, NULL, serve, (void *)way);
		pthread_join(thread, NULL);
	}
	return 1;
}
