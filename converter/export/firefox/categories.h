/* Our own categories, and those that came with the input. Equal names share one. */
#pragma once

#include "converter/profile/wait_state.h"
#include "converter/streams/json_writer.h"

typedef enum {
	CATEGORY_OTHER,
	CATEGORY_NATIVE,
	CATEGORY_KERNEL,
	CATEGORY_JIT,
	CATEGORY_INTERPRETED,
	CATEGORY_WAITING, /* add the WaitState */
	CATEGORY_COUNT = CATEGORY_WAITING + STATE_COUNT,
} OwnCategory;

typedef struct {
	uint32_t category;
	uint32_t subcategory;
} CategoryPlace;

typedef struct {
	GArray *list;
	CategoryPlace *places; /* by CategoryId */
	CategoryPlace own_places[CATEGORY_COUNT];
} FirefoxCategories;

void firefox_categories_init(FirefoxCategories *shown, const Profile *profile);
void firefox_categories_clear(FirefoxCategories *shown);

void firefox_categories_put(const FirefoxCategories *shown, JsonWriter *json);
