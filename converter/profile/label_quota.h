/*
 * Keeps the labels of runtimes few. A program can have a new value for each request, and each would
 * be a sample of its own here, and a series in Pyroscope. Whichever come first get the places.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The value of a label whose own has found no place. */
#define OTHER_LABEL_VALUE "[other]"

typedef struct LabelQuota LabelQuota;

LabelQuota *label_quota_new(void);
void label_quota_free(LabelQuota *quota);

/* Stands for the text within that group, and can be a group itself. */
uint64_t label_quota_id(uint64_t group, const char *text);

/* Whether it has one of the group's `most` places, or now gets one. */
bool label_quota_admit(LabelQuota *quota, uint64_t group, uint64_t id, unsigned most);

/* The value itself, OTHER_LABEL_VALUE, or "" if even the key has no place. */
const char *label_quota_value(LabelQuota *quota, uint64_t group, const char *key, const char *value,
                              unsigned most_keys, unsigned most_values);

/* Frees the places of all that has not been admitted since the last call. */
void label_quota_age(LabelQuota *quota);
