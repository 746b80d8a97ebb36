/* The words with which every output of a comparison begins. None of them is printable yet. */
#pragma once

#include "converter/profile/difference.h"

#define COMPARISON_FAULT "Fault in "

/* The input's file name, or its path if the other has the same name. To be freed. */
char *comparison_side_name(const Difference *difference, const DifferenceSide *side);

/* A new list of sentences: each side's total, the rule, the faults, and how much changed. */
char **comparison_describe(const Profile *profile, const Difference *difference, MetricId metric);

/* "slower" for a cause, "(slower)" for what follows from one, or "noise". */
char *comparison_verdict(const FunctionChange *row);
