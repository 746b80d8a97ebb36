#include "converter/annotate/machine_code.h"

#include <elf.h>
#include <inttypes.h>

#include "common/base/error.h"
#include "common/elf/symbols.h"
#include "common/unwind/table.h"
#include "converter/profile/native.h"
#include "converter/symbols/demangle/demangle.h"
#include "converter/symbols/frames.h"

enum { MAX_FUNCTION_SIZE = 4 << 20 };

struct MachineCode {
	Profile *profile;
	ModuleId module;
	const Places *places;
	Build build;
	GPtrArray *files;  /* of FoundFile */
	GPtrArray *tables; /* of SymbolTable, one for each */
	const ElfImage *image;
	UnwindTable *unwind;
	Disassembler *disassembler;
	GArray *kept_files; /* as in ModuleNames */
};

static void add_file(MachineCode *code, FoundFile *file)
{
	g_ptr_array_add(code->files, file);
	g_ptr_array_add(code->tables, symbol_table_load(file->image));
	if (!code->image && found_file_has_code(file))
		code->image = file->image;
}

static bool find_files(MachineCode *code, GError **error)
{
	if (!*code->build.build_id)
		return fail(error, ERROR_ABSENT,
		            "%s has no instructions here, since the input has no build ID to match "
		            "a file by; link it with one, or record it with stacktap",
		            code->build.path);
	g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(FileSearch) search = file_search_new(code->places, code->build, warnings);
	bool has_symbols = false;

	for (FoundFile *file; !(code->image && has_symbols) && (file = file_search_next(search));) {
		add_file(code, file);
		has_symbols |= symbol_table_is_full(code->tables->pdata[code->tables->len - 1]);
	}
	FoundFile *program = code->image ? NULL : file_search_download_program(search);

	if (program)
		add_file(code, program);
	return code->image ||
	       fail(error, ERROR_ABSENT,
	            "%s has no instructions here, since %s; give the program itself with "
	            "--debug-dir, --sysroot or --debuginfod",
	            code->build.path,
	            file_search_refusal(search)
	                    ?: code->files->len ? "a debug file does not hold them"
	                                        : "no file of this build was found");
}

MachineCode *machine_code_open(Profile *profile, ModuleId id, const Places *places, GError **error)
{
	const Module *module = profile_module(profile, id);
	MachineCode *code = g_new(MachineCode, 1);

	*code = (MachineCode){
		.profile = profile,
		.module = id,
		.places = places,
		.build = { profile_string(profile, module->path),
		           profile_string(profile, module->build_id), module->build_id_is_hash },
		.files = g_ptr_array_new_with_free_func((GDestroyNotify)found_file_free),
		.tables = g_ptr_array_new_with_free_func((GDestroyNotify)symbol_table_free),
	};
	if (find_files(code, error) &&
	    ((code->disassembler = disassembler_new(code->image->machine)) ||
	     fail(error, ERROR_UNSUPPORTED,
	          "%s is for a processor whose instructions are not known", code->build.path))) {
		code->unwind = unwind_table_new(code->image);
		return code;
	}
	machine_code_free(code);
	return NULL;
}

void machine_code_free(MachineCode *code)
{
	if (!code)
		return;
	g_clear_pointer(&code->kept_files, g_array_unref);
	disassembler_free(code->disassembler);
	unwind_table_free(code->unwind);
	g_ptr_array_unref(code->tables);
	g_ptr_array_unref(code->files);
	g_free(code);
}

uint64_t machine_code_address(const MachineCode *code, uint64_t of_frame)
{
	const Module *module = profile_module(code->profile, code->module);
	uint64_t address = of_frame;

	/* Frames that came with their names have not been through the symbolizer. */
	if (module->has_file_offsets && !module->debug_path)
		load_segments_address_of(code->image->load_segments,
		                         code->image->load_segment_count, of_frame, &address);
	return address;
}

static const ElfSymbol *find_symbol(const MachineCode *code, uint64_t address,
                                    const SymbolTable **table)
{
	for (guint i = code->tables->len; i-- > 0;) {
		const ElfSymbol *symbol =
			symbol_table_find(*table = code->tables->pdata[i], address);

		if (symbol)
			return symbol;
	}
	return NULL;
}

char *machine_code_name_of(const MachineCode *code, uint64_t address)
{
	const SymbolTable *table;
	const ElfSymbol *symbol = find_symbol(code, address, &table);
	g_autofree char *mangled = symbol ? symbol_table_name(table, symbol)
	                                  : unwind_table_function_name(code->unwind, address);
	g_autofree char *name = mangled ? demangle(mangled) : NULL;

	if (!name || !symbol || address == symbol->address)
		return g_steal_pointer(&name);
	return g_strdup_printf("%s+0x%" PRIx64, name, address - symbol->address);
}

static bool find_function(const MachineCode *code, uint64_t address, CodeRange *range)
{
	const ElfSymbol *symbol = find_symbol(code, address, &(const SymbolTable *){ NULL });

	if (symbol)
		*range = (CodeRange){ symbol->address, symbol->address + symbol->size };
	return (symbol ||
	        unwind_table_function(code->unwind, address, &range->start, &range->end)) &&
	       range->end - range->start <= MAX_FUNCTION_SIZE;
}

static void disassemble(const MachineCode *code, CodeRange range, GArray *instructions)
{
	g_autofree uint8_t *bytes = g_malloc(range.end - range.start);
	Cursor cursor = cursor_over(bytes, elf_image_read_loaded(code->image, range.start, bytes,
	                                                         range.end - range.start));

	while (cursor_remaining(&cursor)) {
		PlacedInstruction placed = {
			disassembler_next(code->disassembler, &cursor,
			                  range.start + cursor.position),
			g_array_new(FALSE, FALSE, sizeof(FrameId)),
		};

		g_array_append_val(instructions, placed);
	}
}

static void place(MachineCode *code, GArray *instructions)
{
	ModuleNames *names = module_names_new(code->build);
	PlacedInstruction *all = (PlacedInstruction *)instructions->data;

	names->kept_files = &code->kept_files;
	names->wants_checksums = true;
	for (guint i = 0; i < instructions->len; i++)
		g_array_append_val(names->addresses, all[i].instruction.address);
	module_names_find(names, code->places);
	frames_note_checksums(code->profile, code->module, names);
	for (guint i = 0; i < instructions->len; i++) {
		NativePlace bare = { .module = code->module,
			             .address = all[i].instruction.address };

		frames_replace(code->profile,
		               profile_frame(code->profile,
		                             profile_add_native_frame(code->profile, &bare)),
		               names, all[i].frames);
	}
	module_names_free(names);
}

static void clear_instruction(void *pointer)
{
	PlacedInstruction *placed = pointer;

	g_free(placed->instruction.text);
	g_array_unref(placed->frames);
}

GArray *machine_code_read_around(MachineCode *code, const GArray *addresses)
{
	GArray *instructions = g_array_new(FALSE, FALSE, sizeof(PlacedInstruction));
	uint64_t done = 0;
	CodeRange range;

	g_array_set_clear_func(instructions, clear_instruction);
	for (guint i = 0; i < addresses->len; i++) {
		uint64_t address = g_array_index(addresses, uint64_t, i);

		if (address < done || !find_function(code, address, &range) || range.end <= done)
			continue;
		disassemble(code, (CodeRange){ MAX(range.start, done), range.end }, instructions);
		done = range.end;
	}
	place(code, instructions);
	return instructions;
}
