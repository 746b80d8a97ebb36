/*
 * usage: look_at_heap PID [OBJECTS]
 *
 * Prints each allocator of the process: its name, its file, the addresses of its functions and, if
 * it is linked in, the names of its own code. With OBJECTS, a file of lines "ADDRESS SIZE", it
 * prints the first allocator's answer for each instead.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/process/procfs.h"
#include "agent/source/heap/allocators/allocator.h"

static void add_range(void *context, const MappedRange *range)
{
	Process *process = context;
	g_autofree char *program = procfs_executable(process->pid);
	const Mapping *mapping = address_space_map(
		&process->space, &(MappedFile){ .range = range, .tid = process->pid });

	if (mapping && g_strcmp0(range->path, program) == 0)
		mapping->module->is_executable = true;
}

static void print_if_own(void *found, const char *name, uint64_t address)
{
	if (allocator_has_code(found, address))
		printf("%s ", name);
}

static void print_allocator(FoundAllocator *found)
{
	printf("%s\t%s\t", allocator_name(found), found->module->path);
	for (guint i = 0; i < found->functions->len; i++)
		printf("%" PRIx64 " ", g_array_index(found->functions, HeapFunction, i).address);
	printf("\t");
	if (found->is_linked_in)
		elf_visit_functions(found->module->image, print_if_own, found);
	printf("\n");
}

static void print_states(FoundAllocator *found, pid_t pid, FILE *objects)
{
	static const char *const words[] = {
		[OBJECT_IN_USE] = "used", [OBJECT_FREE] = "free", [OBJECT_UNKNOWN] = "unknown"
	};
	char line[64], *rest;

	while (fgets(line, sizeof line, objects)) {
		ProcessMemory memory = process_memory_of(pid);
		uint64_t address = strtoull(line, &rest, 16), size = strtoull(rest, NULL, 10);

		puts(words[allocator_look(found, &memory, address, size)]);
	}
}

int main(int argc, char **argv)
{
	Process process = { .pid = argc > 1 ? (pid_t)strtol(argv[1], NULL, 10) : 0 };
	ModuleTable *modules = module_table_new();

	address_space_init(&process.space, modules);
	if (!procfs_read_mappings(process.pid, add_range, &process))
		return 1;
	GArray *found = allocators_find(&process);
	FILE *objects = argc > 2 ? fopen(argv[2], "re") : NULL;

	for (guint i = 0; !objects && i < found->len; i++)
		print_allocator(&g_array_index(found, FoundAllocator, i));
	if (objects && found->len)
		print_states(&g_array_index(found, FoundAllocator, 0), process.pid, objects);
	if (objects)
		fclose(objects);
	g_array_unref(found);
	address_space_clear(&process.space);
	module_table_free(modules);
	return 0;
}
