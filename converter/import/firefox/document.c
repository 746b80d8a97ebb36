#include "converter/import/firefox/document.h"

#include "common/base/clock.h"
#include "common/base/units.h"

void firefox_hold(Document *document, Part *part, size_t bytes)
{
	document->held_bytes += bytes;
	if (part)
		part->held_bytes += bytes;
	if (document->held_bytes > FIREFOX_MAX_HELD_BYTES)
		json_fail(document->json, ERROR_LIMIT,
		          "the tables take more than %s of memory; save fewer threads or a shorter "
		          "time",
		          format_size(FIREFOX_MAX_HELD_BYTES).text);
}

int64_t firefox_integer(double number)
{
	if (isnan(number))
		return 0;
	return number >= 0x1p63 ? INT64_MAX : number <= -0x1p63 ? -INT64_MAX : llround(number);
}

int64_t firefox_time(const Document *document, double ms)
{
	return CLAMP(add_saturating(document->origin_ns, firefox_integer(ms * NS_PER_MS)), 1,
	             INT64_MAX - 1);
}
