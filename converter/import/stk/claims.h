/*
 * Lets slices overlap each other and their originals, in any order. A slice's block claims the rows
 * that it has of a recording's block, and that block's losses, for the time of the slice's window.
 * Whatever is read later counts only for the time that is not claimed.
 */
#pragma once

#include "common/trace/records.h"
#include "converter/profile/profile.h"

enum { STK_MAX_CLAIMS = 1024 }; /* on one block */

typedef struct StkClaim StkClaim;

typedef struct {
	Profile *profile;
	GArray *windows; /* of TraceWindow: the last answer */
	bool are_too_many;

	/* Of the current segment. */
	TraceWindow window;
	uint64_t slice_id;

	/* Of the current block. */
	const StkClaim *earlier;
	StkClaim *own;  /* NULL unless it is a slice's */
	bool is_taken;  /* the recording's block itself has been read */
	bool is_shared; /* that, or a part of it under another run ID */
} StkClaims;

void stk_claims_init(StkClaims *claims, Profile *profile);
void stk_claims_clear(StkClaims *claims);

/* The block comes first, then a segment if it begins one, and then a slice's part. */
void stk_claims_begin_block(StkClaims *claims, const TracePart *itself);
void stk_claims_begin_segment(StkClaims *claims, TraceWindow window, uint64_t slice_id);
void stk_claims_begin_part(StkClaims *claims, const TracePart *part, uint64_t own_run_id);

/* These give what is not claimed of the segment's window, as TraceWindows, until the next call. */
const GArray *stk_claims_look_at_losses(StkClaims *claims);
const GArray *stk_claims_look_at_row(StkClaims *claims, uint64_t row);
const GArray *stk_claims_take_row(StkClaims *claims, uint64_t row);
