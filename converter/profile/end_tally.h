/* What a Quality keeps of each sample's stack. quality.h has the functions. */
#pragma once

#include <stdint.h>

#include "converter/profile/explanation.h"

typedef enum {
	TALLY_SAMPLES,
	TALLY_UNWOUND_IN_KERNEL,
	TALLY_WAIT_NS,
	TALLY_MARKED,
	TALLY_UNMARKED
} TallyKind;

typedef struct {
	uint32_t sample;   /* a SampleId */
	uint32_t previous; /* the sample's tally before this one, as in `last_tallies` */
	uint32_t metric;   /* as in Quality.judged */
	uint32_t module;
	uint8_t kind; /* a TallyKind */
	uint8_t end;  /* a StackEnd */
	const Explanation *why;
	uint64_t amount;
} EndTally;
