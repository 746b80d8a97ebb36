/* What the writer and the reader of speedscope's files must agree on. */
#pragma once

/* At the top and in each profile: what the format has no place for. The viewer ignores it. */
#define SPEEDSCOPE_OWN_KEY "stacktap"

#define SPEEDSCOPE_WAIT_FRAME "[waiting]"
