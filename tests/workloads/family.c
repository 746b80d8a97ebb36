/* After a line on stdin, burns 200 ms each in a new thread, a child, a library and a new program.
 * usage: family LIBRARY PROGRAM, both built from named.c */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "burn.h"

KEEP void *in_thread(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	burn_ms(200);
	return unused;
}

KEEP void in_child(void)
{
	burn_ms(200);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 3 || getchar() == EOF)
		return 2;
	pthread_create(&thread, NULL, in_thread, NULL);
	pthread_join(thread, NULL);
	if (fork() == 0) {
		in_child();
		_exit(0);
	}
	wait(NULL);
	((void (*)(long))dlsym(dlopen(argv[1], RTLD_NOW), "enter"))(200);
	return execl(argv[2], argv[2], "200", NULL);
}
