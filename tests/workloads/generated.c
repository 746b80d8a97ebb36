/*
 * A JIT compiler that leaves the naming to its test. It prints the address of its code, and for
 * each line "NAME MILLISECONDS" of its input, takes that name for its thread, runs the code that
 * long and prints a line.
 * usage: generated private|shared|memfd|no_frame|loop [JITDUMP]
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "burn.h"

enum { SIZE = 4096 };

/* push %rbp; mov %rsp, %rbp; call *%rsi; pop %rbp; ret */
static const uint8_t with_frame[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3 };

/* push %rbp; mov %rdx, %rbp; call *%rsi; pop %rbp; ret */
static const uint8_t no_frame[] = { 0x55, 0x48, 0x89, 0xd5, 0xff, 0xd6, 0x5d, 0xc3 };

/* Calls, %rdi times, a function at +32 that is nothing but a prologue and an epilogue. */
static const uint8_t loop[] = {
	0x55,        0x48, 0x89, 0xe5,       /* push %rbp; mov %rsp, %rbp */
	0xe8,        23,   0,    0,    0,    /* call */
	0x48,        0xff, 0xcf, 0x75, 0xf6, /* dec %rdi; jne */
	0x5d,        0xc3,                   /* pop %rbp; ret */
	[32] = 0x55, 0x48, 0x89, 0xe5, 0x5d, 0xc3,
};

typedef void Code(long argument, void (*callee)(long), const void *no_frame_pointer);

static KEEP void leaf(long ms)
{
	burn_ms(ms);
}

static Code *generate(const char *kind)
{
	int fd = strcmp(kind, "memfd") == 0 ? memfd_create("code", 0) : -1;
	int flags =
		fd >= 0 ? MAP_SHARED
			: MAP_ANONYMOUS | (strcmp(kind, "shared") == 0 ? MAP_SHARED : MAP_PRIVATE);

	if (fd >= 0 && ftruncate(fd, SIZE) < 0)
		exit(1);
	void *code = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);
	if (strcmp(kind, "loop") == 0)
		memcpy(code, loop, sizeof loop);
	else
		memcpy(code, strcmp(kind, "no_frame") == 0 ? no_frame : with_frame,
		       sizeof with_frame);
	if (fd >= 0)
		return (Code *)mmap(NULL, SIZE, PROT_READ | PROT_EXEC, MAP_SHARED, fd, 0);
	mprotect(code, SIZE, PROT_READ | PROT_EXEC);
	return (Code *)code;
}

int main(int count, char **arguments)
{
	const uint64_t data[] = { 0, 0x123456789 }; /* as a frame, it returns to no code */
	Code *code = generate(arguments[1]);
	long scale = strcmp(arguments[1], "loop") == 0 ? 500000 : 1;
	char line[64];

	if (count > 2 && mmap(NULL, SIZE, PROT_READ | PROT_EXEC, MAP_PRIVATE,
	                      open(arguments[2], O_RDONLY), 0) == MAP_FAILED)
		return 1;
	setlinebuf(stdout);
	printf("%lx\n", (uintptr_t)code);
	while (fgets(line, sizeof line, stdin)) {
		char *rest = line;

		prctl(PR_SET_NAME, strsep(&rest, " "));
		code(strtol(rest, NULL, 10) * scale, leaf, data);
		puts("done");
	}
}
