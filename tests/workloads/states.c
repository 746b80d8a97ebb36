/* A thread for each way to wait, named after it. It prints a line when all have begun. With SIGUSR1
 * the main thread ends the waits of "mutex", "pipe" and "socket", each from a function of its own.
 * The threads named "fifo" and "nap" wait for a writer to FOLDER/fifo, and for timers.
 * usage: states FOLDER */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "burn.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static int pipe_ends[2], held_pipe[2], server, client;

static void wait_for_condition(void)
{
	static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&guard);
	pthread_cond_wait(&never, &guard);
}

/* splice() keeps the pipe's mutex while it waits for room in the socket. */
static void hold_pipe(void)
{
	static const char page[4096];
	int sockets[2];

	socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
	while (write(held_pipe[1], page, sizeof page) > 0)
		splice(held_pipe[0], NULL, sockets[0], NULL, sizeof page, 0);
}

static bool is(const char *way, const char *name)
{
	return strcmp(way, name) == 0;
}

KEEP void *wait_in_way(void *way)
{
	sem_t semaphore;
	char byte;

	pthread_setname_np(pthread_self(), way);
	if (is(way, "mutex"))
		pthread_mutex_lock(&mutex);
	else if (is(way, "rwlock"))
		pthread_rwlock_rdlock(&rwlock);
	else if (is(way, "semaphore") && sem_init(&semaphore, 0, 0) == 0)
		sem_wait(&semaphore);
	else if (is(way, "flock"))
		flock(open("locked", O_RDONLY), LOCK_EX);
	else if (is(way, "condition"))
		wait_for_condition();
	else if (is(way, "splice"))
		hold_pipe();
	else if (is(way, "epoll"))
		epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
	else if (is(way, "pipe") || is(way, "socket") || is(way, "fifo"))
		return (void *)read(is(way, "pipe")     ? pipe_ends[0]
		                    : is(way, "socket") ? server
		                                        : open("fifo", O_RDWR),
		                    &byte, 1);
	while (is(way, "kernel_mutex") && !ioctl(held_pipe[0], FIONREAD, &(int){ 0 }))
		usleep(1000);
	while (is(way, "nap"))
		usleep(150000);
	NO_TAIL_CALL();
	return NULL;
}

static bool connect_over_loopback(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	client = socket(AF_INET, SOCK_STREAM, 0);
	return !bind(listener, &address, size) && !listen(listener, 1) &&
	       !getsockname(listener, &address, &size) && !connect(client, &address, size) &&
	       (server = accept(listener, NULL, NULL)) >= 0;
}

KEEP void release_mutex(void)
{
	pthread_mutex_unlock(&mutex);
}

KEEP bool feed_pipe(void)
{
	return write(pipe_ends[1], "", 1) == 1;
}

KEEP bool feed_socket(void)
{
	return write(client, "", 1) == 1;
}

int main(int argc, char **argv)
{
	static char *const ways[] = { "mutex",     "rwlock", "semaphore", "flock",
		                      "condition", "epoll",  "pipe",      "socket",
		                      "fifo",      "nap",    "splice",    "kernel_mutex" };
	sigset_t go;
	pthread_t thread;

	if (argc != 2 || chdir(argv[1]) || mkfifo("fifo", 0600) || pipe(pipe_ends) ||
	    pipe(held_pipe) || flock(creat("locked", 0600), LOCK_EX) || !connect_over_loopback())
		return 2;
	sigemptyset(&go);
	sigaddset(&go, SIGUSR1);
	sigprocmask(SIG_BLOCK, &go, NULL);
	pthread_mutex_lock(&mutex);
	pthread_rwlock_wrlock(&rwlock);
	for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
		pthread_create(&thread, NULL, wait_in_way, ways[i]);
	puts("ready");
	fflush(stdout);
	sigwaitinfo(&go, NULL);
	release_mutex();
	if (!feed_pipe() || !feed_socket())
		return 1;
	for (;;)
		pause();
}
