#include "converter/export/svg/label.h"

#include "converter/export/shared/flame.h"
#include "converter/wording/fitted_name.h"

enum { MAX_COLUMNS = 2000 };

char *svg_label(const CallTree *tree, CallNodeId node, bool *is_shortened)
{
	const CallSite *site = call_tree_site(tree, node);
	g_autofree char *whole =
		node ? call_site_label(site, site->name.plain) : g_strdup(FLAME_ROOT_NAME);
	char *label = fitted_name(whole, MAX_COLUMNS);

	/* Marks that take no column can make a name of any size. */
	if (g_utf8_strlen(label, -1) > 2 * MAX_COLUMNS)
		*g_utf8_offset_to_pointer(label, 2 * MAX_COLUMNS) = '\0';
	if (is_shortened)
		*is_shortened = !g_str_equal(label, whole);
	return label;
}
