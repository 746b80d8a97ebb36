/* The functions of the runtime that the agent looks at. */
#pragma once

#include <stdint.h>

typedef enum {
	GO_SYSTEM_STACK,
	GO_CALL_C,
	GO_MORE_STACK,
	GO_SWITCH_COUNT, /* those go over to the thread's own stack */
	GO_SWITCH_MARK = GO_SWITCH_COUNT,
	GO_TO_SCHEDULER,
	GO_TO_GOROUTINE,
	GO_SCHEDULE,
	GO_YIELD,
	GO_PARK_PREEMPTED,
	GO_EXIT,
	GO_OPTIONAL, /* the linker drops what a program does not use */
	GO_SET_LABELS = GO_OPTIONAL,
	GO_CALLBACK,
	GO_SAVE_GOROUTINE,
	GO_GET_LIST,
	GO_VISIT_LIST,
	GO_SAMPLE_OBJECT,
	GO_DRAW_DISTANCE,
	GO_READ_SETTINGS,
	GO_READ_SETTING_LIST,
	GO_FIND_BUCKET,
	GO_COUNT_OBJECT,
	GO_COUNT_FREE,
	GO_PUBLISH,
	GO_TAKE_SPAN,
	GO_SWEEP_SPAN,
	GO_ASK_SWEEP,
	GO_BEGIN_SWEEP,
	GO_SET_PHASE,
	GO_BEGIN_MARKING,
	GO_END_MARKING,
	GO_CODE_COUNT,
} GoCodeKind;

typedef struct {
	uint64_t start;
	uint64_t size; /* 0 if the program lacks it */
} GoCode;
