/* A trace is copied from its inputs' records, which hold more than a profile does. */
#include "converter/export/exporter.h"
#include "converter/slice/write.h"

static bool write_stk(G_GNUC_UNUSED const Profile *profile, const ExportOptions *options, FILE *out,
                      GError **error)
{
	return slice_write(options->draft, options->filters, out, error);
}

const Exporter stk_exporter = {
	.name = "stk",
	.patterns = (const char *const[]){ "*.stk", NULL },
	.is_binary = true,
	.is_trace = true,
	.write = write_stk,
};
