/* What the numbers in a listing of bcc's or libbpf-tools' measure. */
#pragma once

#include "converter/import/listing/stacks.h"

typedef enum { MEASURE_SAMPLES, MEASURE_WAIT_US, MEASURE_CALLS } Measure;

typedef struct {
	Measure measure;
	int64_t period_ns;   /* 0 if unknown */
	bool is_kernel_only; /* its stacks */
} BccTool;

/* False if the line is no banner. */
bool bcc_parse_banner(Text line, BccTool *tool);

/* For a listing with no banner, as libbpf-tools' offcputime wrote it. `start` is its beginning. */
BccTool bcc_guess_tool(Text start);

void bcc_observe(Profile *profile, const BccTool *tool, Sample sample, int64_t value);
