#include "converter/symbols/module_names.h"

#include <sys/stat.h>

#include "common/base/clock.h"
#include "common/base/error.h"
#include "common/elf/go_source.h"
#include "common/unwind/table.h"
#include "converter/symbols/cross_check.h"
#include "converter/symbols/mini_debug_info.h"
#include "converter/symbols/split_files.h"
#include "converter/symbols/supplement.h"

typedef struct {
	FoundFile *file;
	SymbolTable *symbols;
	bool is_damaged;

	/* Read once, however many searches the file is kept for. */
	DebugFile *debug;
	DebugFile *supplement;
	ElfImage *mini_image;
	SymbolTable *mini_symbols;
} Source;

int module_names_compare_addresses(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

ModuleNames *module_names_new(Build build)
{
	ModuleNames *names = g_new(ModuleNames, 1);

	*names = (ModuleNames){ .build = build,
		                .addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		                .relative_addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
		                .recorded = g_array_new(FALSE, FALSE, sizeof(RecordedName)),
		                .warnings = g_ptr_array_new_with_free_func(g_free),
		                .symbols = g_string_chunk_new(4 << 10) };
	return names;
}

void module_names_free(ModuleNames *names)
{
	if (!names)
		return;
	for (guint i = 0; names->extents && i < names->addresses->len; i++)
		g_free(names->extents[i].chain);
	g_array_unref(names->addresses);
	g_array_unref(names->relative_addresses);
	g_array_unref(names->recorded);
	source_map_free(names->map);
	g_free(names->extents);
	g_free(names->source_path);
	g_free(names->problem);
	g_free(names->impostor);
	g_ptr_array_unref(names->warnings);
	g_string_chunk_free(names->symbols);
	g_free(names);
}

static void close_debug_info(Source *source)
{
	g_clear_pointer(&source->debug, debug_file_free);
	g_clear_pointer(&source->supplement, debug_file_free);
}

static void clear_source(void *pointer)
{
	Source *source = pointer;

	close_debug_info(source);
	symbol_table_free(source->mini_symbols);
	elf_image_free(source->mini_image);
	symbol_table_free(source->symbols);
	found_file_free(source->file);
}

static void credit(ModuleNames *names, NameSource source, const FoundFile *file)
{
	struct stat status;

	if (source <= names->source)
		return;
	names->changed_ns = fstat(file->image->fd, &status) == 0 ? file_time_ns(status.st_mtim) : 0;
	names->source = source;
	g_free(names->source_path);
	names->source_path = g_strdup(file->path);
}

static bool is_impostor(ModuleNames *names, const char *path, const ElfImage *image,
                        const SymbolTable *symbols)
{
	g_autofree char *reason = recorded_names_contradiction(names->recorded, image, symbols);

	if (reason && !names->impostor)
		names->impostor = g_strdup_printf("another build is at %s: %s", path, reason);
	return reason != NULL;
}

static bool open_debug_info(ModuleNames *names, const Places *places, Source *source,
                            GError **error)
{
	const FoundFile *found = source->file;

	if (source->debug && debug_file_renew(source->debug) &&
	    debug_file_renew(source->supplement))
		return true;
	close_debug_info(source);
	if (!supplement_load(places, found, names->warnings, &source->supplement, error))
		return false;
	source->debug = debug_file_load(found->image, found->path, error);
	if (source->debug)
		debug_file_set_supplement(source->debug, source->supplement);
	return source->debug;
}

static bool read_debug_info(ModuleNames *names, const Places *places, Source *source,
                            GError **error)
{
	const FoundFile *found = source->file;

	if (!open_debug_info(names, places, source, error))
		return false;
	g_autoptr(SplitFiles) split = split_files_new(places, names->build.path, found->path);
	Lookup lookup = { .addresses = (const uint64_t *)names->addresses->data,
		          .address_count = names->addresses->len,
		          .image = found->image,
		          .symbols = source->symbols,
		          .file = source->debug,
		          .wants_checksums = names->wants_checksums,
		          .open_split_unit = split_files_open_unit,
		          .context = split };
	g_autoptr(SourceMap) map = lookup_run(&lookup, error);

	if (split_files_damage(split))
		g_ptr_array_add(names->warnings, g_strdup(split_files_damage(split)));
	if (!map)
		return false;
	Agreement agreement = cross_check_names(&lookup, map);

	if (agreement != NAMES_AGREE) {
		source->is_damaged = true;
		g_autofree char *message = g_strdup_printf(
			"%s is damaged: its debug information contradicts its symbols",
			found->path);

		if (agreement == MOST_NAMES_DIFFER)
			return fail(error, ERROR_CORRUPT, "%s", message);
		g_ptr_array_add(names->warnings, g_steal_pointer(&message));
	}
	names->map = g_steal_pointer(&map);
	g_clear_pointer(&names->problem, g_free);
	if (split_files_missing(split))
		names->problem = g_strdup_printf("%s needs %s of the same build", found->path,
		                                 split_files_missing(split));
	/* Of a program that links a few objects with DWARF, only those have any. */
	if (names->map->frames->len)
		credit(names, names->problem ? NAMES_FROM_SYMBOLS : NAMES_FROM_DEBUG_INFO, found);
	return true;
}

static void try_debug_info(ModuleNames *names, const Places *places, Source *source)
{
	g_autoptr(GError) error = NULL;

	if (!debug_sections_exist(source->file->image))
		return;
	g_autoptr(SourceMap) poorer = g_steal_pointer(&names->map);
	bool is_read = read_debug_info(names, places, source, &error);

	if (!is_read || !names->kept_files)
		close_debug_info(source);
	if (is_read)
		return;
	names->map = g_steal_pointer(&poorer);
	source->is_damaged = error->code != ERROR_ABSENT;
	if (source->is_damaged)
		g_ptr_array_add(names->warnings, g_strdup(error->message));
	if (!names->problem)
		names->problem = g_strdup(error->message);
}

/* Names the addresses that have no name yet. */
static void apply_symbols(ModuleNames *names, const SymbolTable *table, const Source *source)
{
	const ElfSymbol *last = NULL;
	SymbolExtent extent = { .is_doubtful = source->is_damaged };

	for (guint i = 0; i < names->addresses->len; i++) {
		const ElfSymbol *symbol =
			symbol_table_find(table, g_array_index(names->addresses, uint64_t, i));

		if (!symbol || names->extents[i].symbol)
			continue;
		if (symbol != last) {
			g_autofree char *name = symbol_table_name(table, symbol);

			extent.symbol = name ? g_string_chunk_insert(names->symbols, name) : NULL;
			extent.start = symbol->address;
			last = symbol;
		}
		if (extent.symbol) {
			names->extents[i] = extent;
			credit(names, NAMES_FROM_SYMBOLS, source->file);
		}
	}
}

static void apply_mini_debug_info(ModuleNames *names, Source *source)
{
	g_autoptr(GError) error = NULL;

	if (!source->mini_image &&
	    (source->mini_image = mini_debug_info_open(source->file, &error)))
		source->mini_symbols = symbol_table_load(source->mini_image);
	if (source->mini_symbols &&
	    !is_impostor(names, source->file->path, source->mini_image, source->mini_symbols))
		apply_symbols(names, source->mini_symbols, source);
	if (error)
		g_ptr_array_add(names->warnings, g_strdup(error->message));
}

static void apply_unwind_table(ModuleNames *names, const FoundFile *file)
{
	g_autoptr(UnwindTable) table = NULL;
	uint64_t start, end;

	for (guint i = 0; i < names->addresses->len; i++) {
		uint64_t address = g_array_index(names->addresses, uint64_t, i);

		if (names->extents[i].start)
			continue;
		if (!table)
			table = unwind_table_new(file->image);
		if (!unwind_table_function(table, address, &start, &end))
			continue;
		g_autofree char *name = unwind_table_function_name(table, address);

		names->extents[i].start = start;
		if (name) {
			names->extents[i].symbol =
				g_string_chunk_insert_const(names->symbols, name);
			credit(names, NAMES_FROM_SYMBOLS, file);
		}
	}
}

static void apply_go_table(ModuleNames *names, const FoundFile *file)
{
	g_autoptr(GoTable) table = go_table_new(file->image);

	for (guint i = 0; table && i < names->addresses->len; i++) {
		SourceChain **chain = &names->extents[i].chain;

		if (!*chain)
			*chain =
				go_source_find(table, g_array_index(names->addresses, uint64_t, i));
		if (*chain)
			credit(names, NAMES_FROM_DEBUG_INFO, file);
	}
}

static int rank_of(const Source *source)
{
	return source->is_damaged * 2 + !symbol_table_is_full(source->symbols);
}

static int compare_sources(const void *a, const void *b)
{
	return rank_of(a) - rank_of(b);
}

static void find_extents(ModuleNames *names, GArray *sources)
{
	names->extents = g_new0(SymbolExtent, names->addresses->len);
	g_array_sort(sources, compare_sources);
	for (guint i = 0; i < sources->len; i++) {
		Source *source = &g_array_index(sources, Source, i);

		apply_symbols(names, source->symbols, source);
		if (!names->map)
			apply_mini_debug_info(names, source);
	}
	for (guint i = 0; i < sources->len; i++) {
		const FoundFile *file = g_array_index(sources, Source, i).file;

		if (!found_file_has_code(file))
			continue;
		apply_unwind_table(names, file);
		apply_go_table(names, file);
	}
}

static char *describe_lack(const ModuleNames *names, const FileSearch *search,
                           const GArray *sources)
{
	if (names->impostor)
		return g_strdup(names->impostor);
	if (file_search_refusal(search))
		return g_strdup(file_search_refusal(search));
	if (sources->len == 0)
		return g_strdup("no file of this build was found");
	return g_strdup_printf("%s has no debug information%s",
	                       g_array_index(sources, Source, 0).file->path,
	                       names->map ? " for this code" : "");
}

static void place_relative_addresses(ModuleNames *names, const ElfImage *image)
{
	names->base = image->load_segment_count ? image->load_segments[0].address : 0;
	for (size_t i = image->load_segment_count; names->has_file_offsets && i-- > 0;)
		if (image->load_segments[i].executable)
			names->base =
				image->load_segments[i].address - image->load_segments[i].offset;
	for (guint i = 0; i < names->relative_addresses->len; i++) {
		uint64_t address =
			names->base + g_array_index(names->relative_addresses, uint64_t, i);

		g_array_append_val(names->addresses, address);
	}
	g_array_sort(names->addresses, module_names_compare_addresses);
}

static void find_in_kept_files(ModuleNames *names, const Places *places, GArray *sources)
{
	for (guint i = 0; i < sources->len;) {
		Source *source = &g_array_index(sources, Source, i);

		if (is_impostor(names, source->file->path, source->file->image, source->symbols)) {
			g_array_remove_index(sources, i);
			continue;
		}
		if (source->debug && names->source != NAMES_FROM_DEBUG_INFO)
			try_debug_info(names, places, source);
		i++;
	}
	find_extents(names, sources);
}

void module_names_find(ModuleNames *names, const Places *places)
{
	if (names->kept_files && *names->kept_files) {
		find_in_kept_files(names, places, *names->kept_files);
		return;
	}
	g_autoptr(FileSearch) search = file_search_new(places, names->build, names->warnings);
	g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(Source));
	FoundFile *file;

	g_array_set_clear_func(sources, clear_source);
	while (names->source != NAMES_FROM_DEBUG_INFO && (file = file_search_next(search))) {
		Source source = { .file = file, .symbols = symbol_table_load(file->image) };

		if (is_impostor(names, file->path, file->image, source.symbols)) {
			clear_source(&source);
			continue;
		}
		if (!sources->len && names->relative_addresses->len)
			place_relative_addresses(names, file->image);
		try_debug_info(names, places, &source);
		g_array_append_val(sources, source);
	}
	find_extents(names, sources);
	if (names->source != NAMES_FROM_DEBUG_INFO && !names->problem)
		names->problem = describe_lack(names, search, sources);
	if (names->kept_files)
		*names->kept_files = g_steal_pointer(&sources);
}
