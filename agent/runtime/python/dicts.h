/* Looks things up in the dictionaries and instances of an interpreter. Each gives 0 for none. */
#pragma once

#include "agent/runtime/python/objects.h"

/* For a dictionary, which it does not check. */
uint64_t python_dict_length(const PythonReader *reader, uint64_t dict);

/* It costs a read for each key before that one. */
uint64_t python_dict_find_text(const PythonReader *reader, uint64_t dict, const char *key);

/* In a dictionary whose keys are all integers from 0 to 2^60. */
uint64_t python_dict_find_number(const PythonReader *reader, uint64_t dict, uint64_t key);

/* One of the instance's own. */
uint64_t python_attribute_find(const PythonReader *reader, uint64_t instance, const char *name);
