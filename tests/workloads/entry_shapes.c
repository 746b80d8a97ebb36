// Calls functions whose beginnings make it hard to choose a place for a probe. For x86-64.
// Each line on stdin is a command and a number, and is answered with a number.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "burn.h"

static volatile long sum;

KEEP long shape_leaf(long number)
{
	return 3 * number;
}

KEEP long shape_framed(long number)
{
	return shape_leaf(number) + shape_leaf(number + 1);
}

KEEP void shape_tested(long number)
{
	if (number)
		sum = number;
}

KEEP long shape_calling(long number)
{
	return shape_leaf(number) + 1;
}

KEEP long shape_jumping(long number)
{
	return shape_leaf(number + 1);
}

KEEP void shape_recursive(long depth)
{
	if (depth)
		shape_recursive(depth - 1);
	sum = depth;
}

KEEP void shape_in_table(void)
{
	sum = 1;
}

KEEP void shape_passed(void)
{
	sum = 2;
}

#define FUNCTION(name, code) \
	void name(long); \
	__asm__(".text; .p2align 4; .globl " #name "; .type " #name ", @function\n" #name \
	        ": .cfi_startproc; endbr64\n" code "\n.cfi_endproc; .size " #name ", . - " #name)

FUNCTION(shape_loop, "1: dec %rdi; jnz 1b; ret");
FUNCTION(shape_cold_loop, ".Lagain: dec %rdi; jnz .Lcold; ret");
__asm__(".section .text.unlikely; .Lcold: .cfi_startproc; jmp .Lagain; .cfi_endproc\n"
        ".fill 2048, 1, 0xcc");
FUNCTION(shape_switch, "1: dec %rdi; jz 2f; lea 1b(%rip), %rax; notrack jmp *%rax; 2: ret");
FUNCTION(shape_sharing, "inc %rdi; jmp .Lshared");
FUNCTION(shape_shared, ".Lshared: test %rdi, %rdi; jz 1f; nop; 1: ret");
FUNCTION(shape_falling, "push %rax; pop %rax");
FUNCTION(shape_fallen_into, "ret");

void (*volatile table[])(long) = { (void (*)(long))shape_in_table, shape_loop, shape_cold_loop,
	                           shape_switch, shape_shared };

KEEP void round_of_calls(void)
{
	void (*volatile passed)(void) = shape_passed;

	sum = shape_framed(1) + shape_calling(1) + shape_jumping(1) + shape_leaf(1);
	shape_tested(0);
	shape_tested(1);
	shape_recursive(5);
	shape_in_table();
	shape_passed();
	passed();
	for (size_t i = 0; i < sizeof table / sizeof *table; i++)
		table[i](7);
	shape_sharing(1);
	shape_falling(1);
	shape_fallen_into(1);
	NO_TAIL_CALL();
}

static void *serve(void *main_thread)
{
	char command[32];
	long number;
	pthread_t other;

	if (main_thread && pthread_join((pthread_t)main_thread, NULL) == 0)
		puts("0");
	while (fflush(stdout) == 0 && scanf("%31s %ld", command, &number) == 2) {
		for (long i = 0; i < number && strcmp(command, "run") == 0; i++)
			round_of_calls();
		for (long i = 0; i < number && strcmp(command, "mostly_in_table") == 0; i++) {
			shape_tested(1);
			for (int j = 0; j < 10; j++)
				shape_in_table();
		}
		if (strcmp(command, "leave") == 0) {
			pthread_create(&other, NULL, serve, (void *)pthread_self());
			pthread_exit(NULL);
		}
		if (strcmp(command, "fork") == 0) {
			pid_t parent = getpid();

			number = fork();
			while (!number && getppid() == parent)
				usleep(10000);
			if (!number)
				_exit(0);
		}
		printf("%ld\n", number);
	}
	_exit(0);
}

int main(void)
{
	serve(NULL);
}
