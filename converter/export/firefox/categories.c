#include "converter/export/firefox/categories.h"

typedef struct {
	const char *name;
	const char *color;
	GPtrArray *subcategories;
} ShownCategory;

static void clear_category(void *category)
{
	g_ptr_array_unref(((ShownCategory *)category)->subcategories);
}

/* The viewer throws an error at any other colour. */
static const char *known_color(const char *color)
{
	const char *const known[] = { "transparent", "purple",   "green",    "orange",  "yellow",
		                      "lightblue",   "blue",     "brown",    "magenta", "red",
		                      "lightred",    "darkgray", "darkgrey", "gray",    NULL };

	return g_strv_contains(known, color) ? color : "grey";
}

static CategoryPlace add_category(GArray *categories, GHashTable *numbers, const char *name,
                                  const char *color, const char *subcategory)
{
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));

	if (!number) {
		ShownCategory added = { name, known_color(color), g_ptr_array_new() };

		g_ptr_array_add(added.subcategories, "Other");
		g_array_append_val(categories, added);
		number = categories->len;
		g_hash_table_insert(numbers, (char *)name, GUINT_TO_POINTER(number));
	}
	GPtrArray *subcategories =
		g_array_index(categories, ShownCategory, number - 1).subcategories;
	CategoryPlace place = { number - 1, 0 };

	/* The viewer keeps subcategories in bytes. */
	if (*subcategory && subcategories->len <= UINT8_MAX &&
	    !g_ptr_array_find_with_equal_func(subcategories, subcategory, g_str_equal,
	                                      &place.subcategory)) {
		place.subcategory = subcategories->len;
		g_ptr_array_add(subcategories, (char *)subcategory);
	}
	return place;
}

void firefox_categories_init(FirefoxCategories *shown, const Profile *profile)
{
	static const char *const OWN[CATEGORY_COUNT][2] = {
		[CATEGORY_OTHER] = { "Other", "grey" },
		[CATEGORY_NATIVE] = { "Native", "yellow" },
		[CATEGORY_KERNEL] = { "Kernel", "orange" },
		[CATEGORY_JIT] = { "JIT", "green" },
		[CATEGORY_INTERPRETED] = { "Interpreted", "purple" },
		[CATEGORY_WAITING] = { "Waiting", "lightblue" },
		[CATEGORY_WAITING + STATE_RUNNABLE] = { "Waiting: runnable", "brown" },
		[CATEGORY_WAITING + STATE_THROTTLED] = { "Waiting: throttled", "magenta" },
		[CATEGORY_WAITING + STATE_IO] = { "Waiting: io", "blue" },
		[CATEGORY_WAITING + STATE_LOCK] = { "Waiting: lock", "red" },
		[CATEGORY_WAITING + STATE_SLEEP] = { "Waiting: sleep", "darkgray" },
	};
	g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
	GArray *categories = g_array_new(FALSE, FALSE, sizeof(ShownCategory));

	g_array_set_clear_func(categories, clear_category);
	shown->list = categories;
	shown->places = g_new0(CategoryPlace, profile->categories.count + 1);
	/* The first grey one is the viewer's default. The input's colours go before our others. */
	add_category(categories, numbers, OWN[CATEGORY_OTHER][0], OWN[CATEGORY_OTHER][1], "");
	for (uint32_t id = 1; id <= profile->categories.count; id++) {
		Category category = profile_category(profile, id);

		if (categories->len + CATEGORY_COUNT <= UINT8_MAX ||
		    g_hash_table_contains(numbers, profile_string(profile, category.name)))
			shown->places[id] = add_category(
				categories, numbers, profile_string(profile, category.name),
				profile_string(profile, category.color),
				profile_string(profile, category.subcategory));
	}
	for (int own = 0; own < CATEGORY_COUNT; own++)
		shown->own_places[own] =
			add_category(categories, numbers, OWN[own][0], OWN[own][1], "");
}

void firefox_categories_clear(FirefoxCategories *shown)
{
	g_array_unref(shown->list);
	g_free(shown->places);
}

void firefox_categories_put(const FirefoxCategories *shown, JsonWriter *json)
{
	json_open_list(json, "categories");
	for (guint i = 0; i < shown->list->len; i++) {
		const ShownCategory *category = &g_array_index(shown->list, ShownCategory, i);

		json_open_object(json, NULL);
		json_put_text(json, "name", category->name);
		json_put_text(json, "color", category->color);
		json_open_list(json, "subcategories");
		for (guint sub = 0; sub < category->subcategories->len; sub++)
			json_put_text(json, NULL, category->subcategories->pdata[sub]);
		json_close_list(json);
		json_close_object(json);
	}
	json_close_list(json);
}
