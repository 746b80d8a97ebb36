/* Frames in machine code, as importers hand them to the symbolizer. */
#pragma once

#include "common/elf/source_place.h"
#include "converter/profile/profile.h"

typedef struct {
	ModuleId module;
	uint64_t address;        /* as in Frame */
	uint64_t function_start; /* the address itself, if unknown */
	const char *symbol;      /* mangled; may be NULL or empty */
	bool is_entry;
} NativePlace;

/* A FRAME_UNSYMBOLIZED frame, named for now by its symbol, or else as libfoo.so+0x1a2b. */
FrameId profile_add_native_frame(Profile *profile, const NativePlace *place);

/* The frame at that place of its source. For a place after the first, give it FRAME_INLINED. */
FrameId profile_add_source_frame(Profile *profile, Frame frame, const SourcePlace *place);
