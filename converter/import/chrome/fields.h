/* Reads one event of a Chrome trace, or one entry of its `samples`. */
#pragma once

#include "converter/import/chrome/own_samples.h"
#include "converter/import/chrome/tasks.h"
#include "converter/import/chrome/v8_events.h"

#define ABSENT INT64_MIN

typedef struct {
	Task task;
	char phase;
	StringId name;
	StringId given_name; /* args.name, of metadata */
	uint64_t operation;  /* stands for the category and the ID */
	uint64_t id;
	int64_t time_ns;
	int64_t duration_ns;
	V8Profile *v8; /* what args.data has of one, or NULL */
	uint32_t node; /* of a sample, in the tree of `own_samples` */
	int64_t weight;
} Fields;

typedef struct {
	Profile *profile;
	JsonReader *json;
	V8Events *v8_events;
	OwnSamples *own_samples;
} FieldReader;

/* The caller frees `v8`. */
Fields chrome_fields_read(const FieldReader *reader);
