/* The programs of every source. They share their tables, and one buffer for their records. */
#include "bpf/source/calls/programs.h"
#include "bpf/source/clock/programs.h"
#include "bpf/source/crashes/programs.h"
#include "bpf/source/events/programs.h"
#include "bpf/source/heap/programs.h"
#include "bpf/source/moment/programs.h"
#include "bpf/source/waits/programs.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

__u64 symbol_address;
char symbol_text[KERNEL_SYMBOL_SIZE];

/* The agent runs this to name a kernel address, which spares it reading all of kallsyms. */
SEC("syscall")
int name_kernel_address(void)
{
	static const char format[] = "%pS";

	bpf_snprintf(symbol_text, sizeof symbol_text, format, &symbol_address,
	             sizeof symbol_address);
	return 0;
}
