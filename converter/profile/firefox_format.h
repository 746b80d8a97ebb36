/* What stacktap adds to a Firefox profile, and reads back. */
#pragma once

enum { FIREFOX_MS_SCALE = 6 }; /* its times are milliseconds, and ours nanoseconds */

/* The viewer expects particular payloads of some types, such as Network. Ours are all text. */
#define FIREFOX_TYPE_PREFIX "stacktap:"

/* The payload's key for a marker's text, as in Firefox's own Text markers. */
#define FIREFOX_TEXT_KEY "name"

/* In "meta": an object with "metric", "unit", "periodNs" and "hasTimes". */
#define FIREFOX_OWN_META_KEY "stacktap"
