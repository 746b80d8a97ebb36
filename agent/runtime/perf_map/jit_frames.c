#include "agent/runtime/perf_map/jit_frames.h"

#include <string.h>

#include "common/jit/function.h"
#include "common/trace/special_frames.h"

enum { MAX_MEMORY = 16 << 20, ENTRY_OVERHEAD = 256 };

typedef struct {
	char *name;
	uint32_t id;
	unsigned users;
} CodeModule;

typedef struct {
	JitCode code; /* as the runtime wrote it, without its place */
	uint64_t number;
	JitFunction function;
	CodeModule *module;
	GList use;
} Entry;

struct JitFrames {
	ModuleTable *module_ids;
	uint32_t id; /* of the module of all other functions */
	uint64_t last_number;
	size_t memory;
	GQueue uses; /* the latest first */
	GHashTable *by_code;
	GHashTable *by_number;
	GHashTable *modules_by_name;
	GHashTable *modules_by_id;
};

static guint hash_entry(const void *entry)
{
	return g_str_hash(((const Entry *)entry)->code.name);
}

static gboolean same_entry(const void *left, const void *right)
{
	const Entry *a = left, *b = right;

	return a->code.line == b->code.line && g_str_equal(a->code.name, b->code.name) &&
	       g_str_equal(a->code.file, b->code.file);
}

JitFrames *jit_frames_new(ModuleTable *modules)
{
	JitFrames *frames = g_new0(JitFrames, 1);

	frames->module_ids = modules;
	frames->id = module_table_reserve_id(modules);
	frames->by_code = g_hash_table_new(hash_entry, same_entry);
	frames->by_number = g_hash_table_new(g_int64_hash, g_int64_equal);
	frames->modules_by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	frames->modules_by_id = g_hash_table_new(NULL, NULL);
	return frames;
}

static size_t memory_of(const Entry *entry)
{
	return ENTRY_OVERHEAD + 2 * (strlen(entry->code.name) + strlen(entry->code.file));
}

static void forget_oldest(JitFrames *frames)
{
	Entry *entry = g_queue_pop_tail_link(&frames->uses)->data;

	frames->memory -= memory_of(entry);
	g_hash_table_remove(frames->by_code, entry);
	g_hash_table_remove(frames->by_number, &entry->number);
	if (entry->module && --entry->module->users == 0) {
		g_hash_table_remove(frames->modules_by_id, GUINT_TO_POINTER(entry->module->id));
		g_hash_table_remove(frames->modules_by_name, entry->module->name);
	}
	jit_function_clear(&entry->function);
	g_free((char *)entry->code.name);
	g_free((char *)entry->code.file);
	g_free(entry);
}

void jit_frames_free(JitFrames *frames)
{
	if (!frames)
		return;
	while (frames->uses.length)
		forget_oldest(frames);
	g_hash_table_unref(frames->by_code);
	g_hash_table_unref(frames->by_number);
	g_hash_table_unref(frames->modules_by_name);
	g_hash_table_unref(frames->modules_by_id);
	g_free(frames);
}

static CodeModule *acquire_module(JitFrames *frames, const char *name)
{
	CodeModule *module = g_hash_table_lookup(frames->modules_by_name, name);

	if (!module) {
		module = g_new0(CodeModule, 1);
		module->name = g_strdup(name);
		module->id = module_table_reserve_id(frames->module_ids);
		g_hash_table_insert(frames->modules_by_name, module->name, module);
		g_hash_table_insert(frames->modules_by_id, GUINT_TO_POINTER(module->id), module);
	}
	module->users++;
	return module;
}

static Entry *add_entry(JitFrames *frames, const JitCode *code)
{
	Entry *entry = g_new0(Entry, 1);

	while (frames->memory > MAX_MEMORY)
		forget_oldest(frames);
	entry->code = (JitCode){ .name = g_strdup(code->name),
		                 .file = g_strdup(code->file),
		                 .line = code->line };
	entry->number = ++frames->last_number;
	entry->use.data = entry;
	jit_function_init(&entry->function, code);
	if (entry->function.module)
		entry->module = acquire_module(frames, entry->function.module);
	g_hash_table_add(frames->by_code, entry);
	g_hash_table_insert(frames->by_number, &entry->number, entry);
	frames->memory += memory_of(entry);
	return entry;
}

FrameKey jit_frames_key(JitFrames *frames, const JitCode *code)
{
	Entry *entry = g_hash_table_lookup(frames->by_code, &(Entry){ .code = *code });

	if (entry)
		g_queue_unlink(&frames->uses, &entry->use);
	else
		entry = add_entry(frames, code);
	g_queue_push_head_link(&frames->uses, &entry->use);
	return (FrameKey){ frames->id, TRACE_FRAME_JIT, entry->number };
}

bool jit_frames_describe_frame(JitFrames *frames, const FrameKey *key, FrameDescription *out)
{
	if (key->module != frames->id)
		return false;
	const Entry *entry = g_hash_table_lookup(frames->by_number, &key->address);

	out->function.name = entry ? entry->function.name : JIT_FRAME_NAME;
	if (entry) {
		out->function.file = entry->function.file;
		out->function.line = entry->function.line;
		out->module = entry->module ? entry->module->id : frames->id;
	}
	return true;
}

bool jit_frames_describe_module(const JitFrames *frames, uint32_t id, TraceModule *out)
{
	const CodeModule *module = g_hash_table_lookup(frames->modules_by_id, GUINT_TO_POINTER(id));

	if (!module && id != frames->id)
		return false;
	out->kind = MODULE_JIT;
	out->path = module ? module->name : JIT_FRAME_NAME;
	return true;
}
