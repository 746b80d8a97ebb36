#include "agent/source/source.h"

extern const Source clock_source, wait_source, task_source, call_source, crash_source,
	moment_source, event_source, heap_source, runtime_heap_source, resident_source;

const Source *const SOURCES[] = { &clock_source,    &wait_source,  &task_source,
	                          &call_source,     &crash_source, &moment_source,
	                          &event_source,    &heap_source,  &runtime_heap_source,
	                          &resident_source, NULL };
