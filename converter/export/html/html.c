/* The report as one HTML file: web/report/ around the data, under a policy that bars requests. */
#include <string.h>

#include "converter/export/exporter.h"
#include "converter/export/html/parts.h"
#include "converter/export/shared/web_sources.h"

enum { SHA256_SIZE = 32 };

static const char markup[] = {
#include "converter/web/report/page.html.inc"
};

static const char *const style_sheets[] = {
	(const char[]){
#include "converter/web/report/theme.css.inc"
	},
	(const char[]){
#include "converter/web/report/page.css.inc"
	},
	NULL,
};

static const char *const modules[] = {
	(const char[]){
#include "converter/web/report/data.js.inc"
	},
	(const char[]){
#include "converter/web/report/view.js.inc"
	},
	(const char[]){
#include "converter/web/report/format.js.inc"
	},
	(const char[]){
#include "converter/web/report/clock.js.inc"
	},
	(const char[]){
#include "converter/web/report/slices.js.inc"
	},
	(const char[]){
#include "converter/web/report/resident.js.inc"
	},
	(const char[]){
#include "converter/web/report/states.js.inc"
	},
	(const char[]){
#include "converter/web/report/names.js.inc"
	},
	(const char[]){
#include "converter/web/report/dom.js.inc"
	},
	(const char[]){
#include "converter/web/report/patterns.js.inc"
	},
	(const char[]){
#include "converter/web/report/bounds.js.inc"
	},
	(const char[]){
#include "converter/web/report/labels.js.inc"
	},
	(const char[]){
#include "converter/web/report/regroup.js.inc"
	},
	(const char[]){
#include "converter/web/report/filters.js.inc"
	},
	(const char[]){
#include "converter/web/report/selection.js.inc"
	},
	(const char[]){
#include "converter/web/report/verdicts.js.inc"
	},
	(const char[]){
#include "converter/web/report/costs.js.inc"
	},
	(const char[]){
#include "converter/web/report/boxes.js.inc"
	},
	(const char[]){
#include "converter/web/report/layout.js.inc"
	},
	(const char[]){
#include "converter/web/report/paint.js.inc"
	},
	(const char[]){
#include "converter/web/report/tooltip.js.inc"
	},
	(const char[]){
#include "converter/web/report/graph.js.inc"
	},
	(const char[]){
#include "converter/web/report/timeline.js.inc"
	},
	(const char[]){
#include "converter/web/report/heat_grid.js.inc"
	},
	(const char[]){
#include "converter/web/report/heat_paint.js.inc"
	},
	(const char[]){
#include "converter/web/report/heat_map.js.inc"
	},
	(const char[]){
#include "converter/web/report/stalls.js.inc"
	},
	(const char[]){
#include "converter/web/report/time_area.js.inc"
	},
	(const char[]){
#include "converter/web/report/cells.js.inc"
	},
	(const char[]){
#include "converter/web/report/table.js.inc"
	},
	(const char[]){
#include "converter/web/report/source.js.inc"
	},
	(const char[]){
#include "converter/web/report/details.js.inc"
	},
	(const char[]){
#include "converter/web/report/header.js.inc"
	},
	(const char[]){
#include "converter/web/report/status.js.inc"
	},
	(const char[]){
#include "converter/web/report/divider.js.inc"
	},
	(const char[]){
#include "converter/web/report/threads.js.inc"
	},
	(const char[]){
#include "converter/web/report/label_picker.js.inc"
	},
	(const char[]){
#include "converter/web/report/controls.js.inc"
	},
	(const char[]){
#include "converter/web/report/main.js.inc"
	},
	NULL,
};

/* As a content security policy names an inline script or style sheet. */
static char *hash_source(const char *source)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
	guint8 digest[SHA256_SIZE];
	gsize size = sizeof digest;

	g_checksum_update(checksum, (const guchar *)source, -1);
	g_checksum_get_digest(checksum, digest, &size);
	return g_base64_encode(digest, size);
}

/* No text of the profile is in the markup: all of it is in the base64. */
static bool write_html(const Profile *profile, const ExportOptions *options, FILE *out,
                       GError **error)
{
	g_autofree char *data = report_encode(profile, options, error);

	if (!data)
		return false;
	g_autofree char *style = web_sources_join(style_sheets),
			*script = web_sources_join(modules);
	g_autofree char *style_hash = hash_source(style), *script_hash = hash_source(script);
	fprintf(out,
	        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
	        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	        "script-src 'sha256-%s'; style-src 'sha256-%s'; img-src data:; base-uri 'none'; "
	        "form-action 'none'\">\n"
	        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	        "<meta name=\"generator\" content=\"stacktap " STACKTAP_VERSION "\">\n"
	        "<link rel=\"icon\" href=\"data:,\">\n<title>stacktap</title>\n"
	        "<style>%s</style>\n%s",
	        script_hash, style_hash, style, markup);
	/* The script runs last wherever it stands. Here it can report a file that was cut short. */
	fprintf(out,
	        "<script type=\"module\">%s</script>\n"
	        "<script id=\"profile\" type=\"application/gzip\">%s</script>\n</html>\n",
	        script, data);
	return true;
}

const Exporter html_exporter = {
	.name = "html",
	.patterns = (const char *const[]){ "*.html", "*.htm", NULL },
	.shows_difference = true,
	.shows_source = true,
	.needs_timeline = true,
	.write = write_html,
};
