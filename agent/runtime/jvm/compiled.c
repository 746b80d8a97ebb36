/*
 * The JVM knows what is inlined only at its places. An instruction counts towards the next of them,
 * as in its own profiler, unless that would take it out of a loop that has one. A call to a helper
 * that has no place gets only the methods that the places on both sides agree on, so that none
 * seems to call what it does not.
 */
#include "agent/runtime/jvm/compiled.h"

#include "agent/runtime/jvm/nmethod.h"
#include "common/arch/arch.h"

enum {
	MAX_SCOPES = 64,
	MAX_METHOD_INDEX = 4096,
	MAX_SCOPE_HEAD_SIZE = 15,
	MAX_LOOP_END_SIZE = 64,
	/* A chain is mostly written in one go, from the outside in, so one read has most of it. */
	SCOPE_WINDOW_SIZE = 512,
};

typedef struct {
	uint8_t bytes[SCOPE_WINDOW_SIZE];
	uint32_t start;
	uint32_t end;
} ScopeWindow;

static Cursor scope_at(JvmReader *reader, const Nmethod *nmethod, ScopeWindow *window,
                       uint32_t scope)
{
	if (scope >= nmethod->scopes_size)
		return cursor_over(NULL, 0);
	uint32_t end = MIN((uint64_t)scope + MAX_SCOPE_HEAD_SIZE, nmethod->scopes_size);

	if (scope < window->start || end > window->end) {
		window->end = end;
		window->start = end - MIN(end, SCOPE_WINDOW_SIZE);
		if (!process_memory_read(&reader->memory, nmethod->scopes + window->start,
		                         window->bytes, end - window->start))
			return cursor_over(NULL, 0);
	}
	return cursor_over(window->bytes + (scope - window->start), end - scope);
}

/* Gives how many, or 0 if the chain does not check out. */
static size_t read_scopes(JvmReader *reader, const Nmethod *nmethod, uint32_t scope,
                          JavaScope *scopes)
{
	const JvmLayout *layout = reader->layout;
	ScopeWindow window = { .end = 0 };

	for (size_t count = 0; scope && count < MAX_SCOPES;) {
		Cursor stream = scope_at(reader, nmethod, &window, scope);
		uint32_t outer = jvm_compressed_number(layout, &stream);
		uint32_t index = jvm_compressed_number(layout, &stream) - 1;
		uint32_t bytecode = jvm_compressed_number(layout, &stream);

		/* It counts from -1, which is the method's entry. */
		bytecode -= bytecode > 0;
		if (stream.failed || index >= MAX_METHOD_INDEX || outer >= scope)
			return 0;
		uint64_t address = process_memory_word(&reader->memory,
		                                       nmethod->metadata + index * sizeof address);
		const JavaMethod *method =
			address == nmethod->method_address
				? nmethod->method
				: java_method_at(reader, address, nmethod->found_ns);

		if (!method)
			return 0;
		scopes[count++] =
			(JavaScope){ method->function, java_method_line(layout, method, bytecode) };
		if (!outer)
			return method == nmethod->method ? count : 0;
		scope = outer;
	}
	return 0;
}

/* Keeps the outer scopes that are also in the other chain. */
static void keep_shared_scopes(JavaPlace *place, const JavaScope *others, size_t other_count)
{
	size_t shared = 0;

	while (shared < MIN(place->count, other_count)) {
		JavaScope *scope = &place->scopes[place->count - 1 - shared];
		const JavaScope *other = &others[other_count - 1 - shared];

		if (scope->function != other->function)
			break;
		shared++;
		if (scope->line != other->line) {
			scope->line = 0;
			break;
		}
	}
	memmove(place->scopes, place->scopes + place->count - shared, shared * sizeof *others);
	place->count = shared;
}

/* Whether the instructions from `offset` on branch back to the place before, short of the next. */
static bool ends_loop(JvmReader *reader, const Nmethod *nmethod, uint32_t offset,
                      const NearPlaces *near)
{
	uint8_t bytes[MAX_LOOP_END_SIZE];
	size_t size = MIN(near->offset - offset, sizeof bytes);

	if (!near->scope_before ||
	    !process_memory_read(&reader->memory, nmethod->blob + nmethod->code + offset, bytes,
	                         size))
		return false;
	for (size_t at = 0; at < size;) {
		CodeStep step =
			arch_host()->decode(cursor_over(bytes + at, size - at), offset + at);

		at += step.size;
		if (step.kind == STEP_BRANCH && step.target < near->offset_before)
			return offset + at != near->offset;
		if (step.kind == STEP_JUMP || step.kind == STEP_AWAY)
			break;
	}
	return false;
}

/* `place` has room for MAX_SCOPES. */
static void read_inlined(JvmReader *reader, const Nmethod *nmethod, int64_t offset,
                         enum jvm_frame_kind kind, JavaPlace *place)
{
	JavaScope before[MAX_SCOPES];
	NearPlaces near;

	if (!nmethod_find_places(reader, nmethod, offset, &near))
		return;
	if (kind == JVM_COMPILED && offset && ends_loop(reader, nmethod, offset - 1, &near))
		near.scope = near.scope_before;
	place->count = read_scopes(reader, nmethod, near.scope, place->scopes);
	if (kind == JVM_COMPILED_HELP && !near.is_exact)
		keep_shared_scopes(place, before,
		                   read_scopes(reader, nmethod, near.scope_before, before));
	if (nmethod_is_still_there(reader, nmethod))
		place->is_impossible = kind == JVM_COMPILED_CALL && !near.is_exact;
	else
		place->count = 0;
}

static void read_place(JvmReader *reader, const Nmethod *nmethod, uint32_t position,
                       enum jvm_frame_kind kind, JavaPlace *place)
{
	RuntimeFunction *function = nmethod->method->function;

	/* The wrapper of a native method has no places. */
	if (position >= nmethod->code && nmethod->place_count) {
		read_inlined(reader, nmethod, position - nmethod->code, kind, place);
		/*
		 * Without what is inlined there, it would seem to call a method that it does not.
		 */
		if (place->count || kind == JVM_COMPILED_CALL)
			return;
	}
	place->count = 1;
	place->scopes[0] = (JavaScope){ function, position ? 0 : function->first_line };
}

const JavaPlace *java_place_find(JvmReader *reader, const struct runtime_frame *frame)
{
	enum jvm_frame_kind kind = frame->address & JVM_KIND_MASK;
	uint64_t blob = frame->address & ~(uint64_t)JVM_KIND_MASK;
	CodeKey key = jvm_reader_key(reader, kind, blob + (uint32_t)frame->position, frame->tag);
	JavaPlace *place = runtime_functions_find_code(reader->functions, &key);

	if (place)
		return place;
	const Nmethod *nmethod = nmethod_find(reader, blob, frame->tag);

	place = g_malloc0(sizeof *place + MAX_SCOPES * sizeof *place->scopes);
	if (nmethod)
		read_place(reader, nmethod, frame->position, kind, place);
	size_t size = sizeof *place + place->count * sizeof *place->scopes;

	place = g_realloc(place, size);
	runtime_functions_keep_code(reader->functions, &key, place, size, g_free);
	return place;
}
