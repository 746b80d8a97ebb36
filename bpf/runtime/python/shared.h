/* What the BPF programs and the agent both know about CPython. Offsets are in bytes. */
#pragma once

#include "bpf/base/shared.h"

enum {
	/* The same in every supported version. */
	PYTHON_OWNED_BY_GENERATOR = 1,
	PYTHON_OWNED_BY_C = 3, /* and higher */
	PYTHON_GIL_SIZE = 208, /* with its mutexes and condition variables */
	PYTHON_CODE_UNIT_SIZE = 2,
	PYTHON_STRING_STATE = 16, /* past the object's head */

	PYTHON_NO_POSITION = 0x7fffffff,
};

/* How a thread leads to its frames, and how the entries from C are found among them. */
enum python_linkage {
	PYTHON_FRAME_OBJECTS, /* before 3.11: there are none, and the agent makes them up */
	PYTHON_C_FRAMES,      /* 3.11: each entry has a _PyCFrame, which points to its last frame */
	PYTHON_C_FRAME_AT_TOP, /* 3.12: so it has, but it also puts a frame into the chain */
	PYTHON_ENTRY_FRAMES,   /* later: there is only that frame */
};

struct python_layout {
	__u64 interpreters; /* where the head of their list is; 0 if the process has none */
	__u32 interpreter_next;
	__u32 interpreter_threads;
	__u32 interpreter_modules; /* these three are 0 if unknown */
	__u32 interpreter_collecting;
	__u32 interpreter_gil; /* a pointer */
	__u16 only_gil;        /* if not 0, there is one for all, this far past `interpreters` */
	__u16 code_bytecode;
	__u16 code_copies; /* if threads have their own copies of the bytecode: the array of them */

	__u8 minor_version;
	__u8 is_free_threaded;
	__u8 linkage;
	__u8 object_head; /* it ends with the type. A size or a length comes next */
	__u8 ascii_text;
	__u8 other_text;
	__u8 string_kind_shift; /* in its state: 3 bits of width, "is compact" and "is ASCII" */

	__u8 thread_next;
	__u8 thread_interpreter;
	__u8 thread_id;
	__u8 thread_frame;
	__u8 thread_base_frame; /* if not 0, it points to a frame that stands for none */
	__u8 frame_code;
	__u8 frame_previous;
	__u8 frame_instruction;
	__u8 frame_owner; /* in a frame object: its generator */
	__u8 frame_copy;  /* an index into `code_copies` */
	__u8 code_first_line;
	__u8 code_file;
	__u8 code_name; /* the qualified one, if there is one */
	__u8 code_line_table;
	__u8 code_version; /* 0 if code objects are not known to be numbered */

	/* How much of each is read: see python_layout_measure(). */
	__u8 thread_size;
	__u8 frame_size;
	__u8 code_size;
};

/* What a sample found out, besides frames. */
enum python_facts {
	PYTHON_COLLECTING = 1 << 0, /* this thread, or another of its interpreter */
	PYTHON_AWAITS_GIL = 1 << 1,
	PYTHON_AWAITS_COLLECTOR = 1 << 2,
	PYTHON_HAS_THREAD_ID = 1 << 3, /* as the address of one more frame, after the last */
};

/* The first bytes of any of the interpreter's objects. */
struct python_object {
	__u64 words[32];
};

static inline __u64 python_word(const struct python_object *object, __u8 offset)
{
	return object->words[offset / 8];
}

/* A narrower field, in the low bits. */
static inline __u32 python_field(const struct python_object *object, __u8 offset)
{
	return python_word(object, offset) >> offset % 8 * 8;
}

/*
 * A freed code object's address soon goes to another. The tag tells them apart: the kernel takes it
 * with the sample, and the agent takes it again when it reads the names.
 */

static inline __u64 python_code_tag(const struct python_layout *layout,
                                    const struct python_object *code)
{
	__u64 tag = layout->code_version ? python_field(code, layout->code_version) : 0;

	tag = mix_hash(tag << 32, python_field(code, layout->code_first_line));
	tag = mix_hash(tag, python_word(code, layout->object_head - sizeof(__u64)));
	tag = mix_hash(tag, python_word(code, layout->object_head));
	tag = mix_hash(tag, python_word(code, layout->code_file));
	tag = mix_hash(tag, python_word(code, layout->code_name));
	return mix_hash(tag, python_word(code, layout->code_line_table));
}

/*
 * Where code objects have no number, the strings' addresses are reused along with theirs, so the
 * tag also covers the start of the name and of the file's name.
 */

/* How much of a string to read. The page after it may not be mapped. */
static inline __u32 python_string_reach(__u64 address)
{
	__u32 in_page = 4096 - address % 4096;

	return in_page < sizeof(struct python_object) ? in_page : sizeof(struct python_object);
}

/* The rest of `string`, past that reach, must be zeros. */
static inline __u64 python_string_tag(const struct python_layout *layout,
                                      const struct python_object *string)
{
	enum { IS_ASCII_BIT = 4, EARLIEST_TEXT = 40 };
	__u64 length = python_word(string, layout->object_head), tag = 0;
	__u64 state = python_word(string, layout->object_head + PYTHON_STRING_STATE);
	__u64 is_ascii = state >> (layout->string_kind_shift + IS_ASCII_BIT) & 1;
	__u64 start = layout->other_text - is_ascii * (layout->other_text - layout->ascii_text);

	for (__u64 at = EARLIEST_TEXT; at < sizeof *string; at += 8) {
		/* All ones inside the text. A branch here would multiply the verifier's work. */
		__u64 inside = (__s64)(~(at - start) & (at - start - length)) >> 63;

		tag = (tag + (string->words[at / 8] & inside)) * 0x9e3779b97f4a7c15ULL;
	}
	return mix_hash(tag, length);
}
