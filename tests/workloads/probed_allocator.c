// Sets breakpoints in its own allocator, and checks what they see against what each call does.
// usage: probed_allocator FUNCTION < the lines of tools/probe_places for that function
// It prints the numbers of calls, of wrong ones, of hits, and of hits that the kernel would step.
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "common/arch/branch_condition.h"

enum { MAX_PLACES = 128, BREAKPOINT = 0xcc, TRAP_FLAG = 0x100, RESULT_IS_ZERO = 0xff };
enum { CALLS = 400, KEPT = 100, PAGE = 4096 };

typedef struct {
	uint8_t *address, original;
	int is_exit, is_emulated, height;
	int details[3]; /* the registers of the arguments; or that of the result, and the condition
	                 */
} Place;

static Place places[MAX_PLACES], *places_end = places;
static void *stored;
static long hits, stepped;
uintptr_t sp_at_entry; /* or 0, between calls */

static volatile struct {
	int entries, exits;
	uintptr_t arguments[3], result;
	void *stored;
} seen;

uintptr_t call(uintptr_t first, uintptr_t second, uintptr_t third, void *function);
__asm__(".text\ncall: lea -16(%rsp), %rax; mov %rax, sp_at_entry(%rip); push %rax; call *%rcx\n"
        "pop %rcx; movq $0, sp_at_entry(%rip); ret");

static uintptr_t value_of(const greg_t *registers, int number)
{
	static const int first[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX,
		                     REG_RSI, REG_RDI, REG_RBP, REG_RSP };

	return number == RESULT_IS_ZERO
	               ? 0
	               : registers[number < 8 ? first[number] : REG_R8 + number - 8];
}

static void look(const Place *place, const greg_t *registers)
{
	if ((uintptr_t)registers[REG_RSP] + place->height != sp_at_entry)
		return;
	hits++;
	stepped += !place->is_emulated;
	if (!place->is_exit) {
		seen.entries++;
		for (int i = 0; i < 3; i++)
			seen.arguments[i] = value_of(registers, place->details[i]);
	} else if (condition_holds(place->details[1], registers[REG_EFL])) {
		seen.exits += seen.entries;
		seen.result = value_of(registers, place->details[0]);
		seen.stored = stored;
	}
}

/* The instruction is put back for a single step. */
static void on_trap(__attribute__((unused)) int signal, __attribute__((unused)) siginfo_t *info,
                    void *context)
{
	static uint8_t *lifted;
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	registers[REG_EFL] ^= TRAP_FLAG;
	if (lifted) {
		*lifted = BREAKPOINT;
		lifted = NULL;
		return;
	}
	lifted = (uint8_t *)--registers[REG_RIP];
	for (const Place *place = places; place < places_end; place++) {
		if (place->address == lifted) {
			look(place, registers);
			*lifted = place->original;
		}
	}
}

static void set_breakpoints(void *function)
{
	char kind[8];
	uintptr_t offset;
	Dl_info library;

	dladdr(function, &library);
	for (Place *at = places;
	     at < places + MAX_PLACES &&
	     scanf("%*s %7s %lx %d %d %d %d %d", kind, &offset, &at->is_emulated, &at->height,
	           &at->details[0], &at->details[1], &at->details[2]) == 7;
	     places_end = ++at) {
		at->is_exit = strcmp(kind, "exit") == 0;
		at->address = (uint8_t *)library.dli_fbase + offset;
		at->original = *at->address;
	}
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO },
	          NULL);
	for (Place *place = places; place < places_end; place++) {
		mprotect(place->address - (uintptr_t)place->address % PAGE, PAGE,
		         PROT_READ | PROT_WRITE | PROT_EXEC);
		*place->address = BREAKPOINT;
	}
}

/* Mostly small. Some are 0, some get a mapping of their own, and some cannot be had. */
static size_t choose_size(bool may_fail)
{
	switch (rand() % 32) {
	case 0:
		return 0;
	case 1:
		return may_fail ? SIZE_MAX >> rand() % 8 : 1;
	case 2:
		return 300000;
	case 3 ... 8:
		return rand() % 40000;
	default:
		return rand() % 200;
	}
}

/* Gives how many arguments there are. */
static int choose_arguments(const char *name, void **slot, uintptr_t *arguments)
{
	bool throws = name[0] == '_' && !strstr(name, "nothrow");
	uintptr_t size = choose_size(!throws), alignment = 8 << rand() % 10;
	uintptr_t *next = arguments;

	if (strcmp(name, "free") == 0 || strcmp(name, "realloc") == 0)
		*next++ = (uintptr_t)*slot;
	else
		free(*slot);
	*slot = NULL;
	if (strcmp(name, "posix_memalign") == 0)
		*next++ = (uintptr_t)&stored;
	if (strstr(name, "memalign") || strcmp(name, "aligned_alloc") == 0)
		*next++ = alignment + (rand() % 50 == 0);
	if (strcmp(name, "calloc") == 0)
		*next++ = 1 + rand() % 3;
	if (strcmp(name, "free") != 0)
		*next++ = size;
	return (int)(next - arguments);
}

static bool is_seen_rightly(const char *name, void *function, void **slot)
{
	uintptr_t arguments[3] = { 0 };
	int count = choose_arguments(name, slot, arguments);

	stored = NULL;
	seen.entries = seen.exits = 0;
	uintptr_t result = call(arguments[0], arguments[1], arguments[2], function);
	bool is_right = seen.entries == 1;

	for (int i = 0; i < count; i++)
		is_right &= seen.arguments[i] == arguments[i];
	if (strcmp(name, "free") == 0) {
		*slot = malloc(choose_size(false) + 1);
		return is_right;
	}
	*slot = strcmp(name, "posix_memalign") == 0 ? stored : (void *)result;
	return is_right && seen.exits == 1 && seen.result == result && seen.stored == stored;
}

int main(int argc, char **argv)
{
	static void *kept[KEPT];
	void *function = argc == 2 ? dlsym(RTLD_DEFAULT, argv[1]) : NULL;
	int wrong = 0;

	if (!function)
		return 1;
	set_breakpoints(function);
	for (int i = 0; i < CALLS; i++)
		wrong += !is_seen_rightly(argv[1], function, &kept[rand() % KEPT]);
	printf("%d %d %ld %ld\n", CALLS, wrong, hits, stepped);
	return 0;
}
