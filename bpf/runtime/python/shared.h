/* What the BPF programs and the agent both know about CPython. Offsets are in bytes. */
#pragma once

#include "bpf/base/shared.h"

enum {
	/* The same in every supported version. */
	PYTHON_OBJECT_TYPE = 8,
	PYTHON_OBJECT_SIZE = 16, /* also the length of a string */
	PYTHON_THREAD_NEXT = 8,
	PYTHON_THREAD_INTERPRETER = 16,
	PYTHON_FRAME_INSTRUCTION = 56,
	PYTHON_CODE_FILE = 112,
	PYTHON_CODE_NAME = 128, /* the qualified one */
	PYTHON_CODE_LINE_TABLE = 136,
	PYTHON_OWNED_BY_GENERATOR = 1,
	PYTHON_OWNED_BY_C = 3, /* and higher */
	PYTHON_GIL_SIZE = 208, /* with its mutexes and condition variables */

	/* How much of each is read. No such object is smaller. */
	PYTHON_THREAD_SIZE = 160,
	PYTHON_FRAME_SIZE = 80,
	PYTHON_CODE_SIZE = 144,
};

/* How a thread leads to its frames, and how the entries from C are found among them. */
enum python_linkage {
	PYTHON_C_FRAMES, /* 3.11: each entry has a _PyCFrame, which points to its last frame */
	PYTHON_C_FRAME_AT_TOP, /* 3.12: so it has, but it also puts a frame into the chain */
	PYTHON_ENTRY_FRAMES,   /* later: there is only that frame */
};

struct python_layout {
	__u64 interpreters; /* where the head of their list is; 0 if the process has none */
	__u16 interpreter_next;
	__u16 interpreter_threads;
	__u16 interpreter_collecting;
	__u16 interpreter_gil; /* a pointer */
	__u16 only_gil;        /* if not 0, there is one for all, this far past `interpreters` */
	__u8 linkage;
	__u8 thread_id;
	__u8 thread_frame;
	__u8 frame_code;
	__u8 frame_previous;
	__u8 frame_owner;
	__u8 code_first_line;
	__u8 code_version; /* 0 if code objects are not numbered */
	__u8 code_bytecode;
	__u8 ascii_text;
	__u8 other_text;
};

/* What a sample found out, besides frames. */
enum python_facts {
	PYTHON_COLLECTING = 1 << 0, /* this thread, or another of its interpreter */
	PYTHON_AWAITS_GIL = 1 << 1,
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
	tag = mix_hash(tag, python_word(code, PYTHON_OBJECT_TYPE));
	tag = mix_hash(tag, python_word(code, PYTHON_OBJECT_SIZE));
	tag = mix_hash(tag, python_word(code, PYTHON_CODE_FILE));
	tag = mix_hash(tag, python_word(code, PYTHON_CODE_NAME));
	return mix_hash(tag, python_word(code, PYTHON_CODE_LINE_TABLE));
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
static inline __u64 python_string_tag(const struct python_object *string)
{
	enum { STATE = 32, IS_ASCII = 0x40, ASCII_TEXT = 48, OTHER_TEXT = 72 };
	__u64 length = python_word(string, PYTHON_OBJECT_SIZE);
	__u64 tag = 0, start = python_word(string, STATE) & IS_ASCII ? ASCII_TEXT : OTHER_TEXT;

	for (__u64 at = ASCII_TEXT; at < sizeof *string; at += 8) {
		/* All ones inside the text. A branch here would multiply the verifier's work. */
		__u64 inside = (__s64)(~(at - start) & (at - start - length)) >> 63;

		tag = (tag + (string->words[at / 8] & inside)) * 0x9e3779b97f4a7c15ULL;
	}
	return mix_hash(tag, length);
}
