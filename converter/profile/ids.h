/* The numbers by which the parts of a profile refer to each other, and their values. */
#pragma once

#include <stdint.h>

typedef uint32_t StringId;
typedef uint32_t ModuleId;
typedef uint32_t FunctionId;
typedef uint32_t FrameId;
typedef uint32_t StackId;
typedef uint32_t ThreadId;
typedef uint32_t LabelSetId;
typedef uint32_t SampleId;
typedef uint16_t CategoryId;
typedef uint32_t MetricId; /* counts from 0 */

typedef struct {
	StringId key;
	StringId value;
} Label;

typedef struct {
	MetricId metric;
	int64_t value;
} MetricValue;

static inline int64_t add_saturating(int64_t a, int64_t b)
{
	int64_t sum;

	if (__builtin_add_overflow(a, b, &sum))
		return a < 0 ? INT64_MIN : INT64_MAX;
	return sum;
}
