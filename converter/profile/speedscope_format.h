/* What the writer and the reader of speedscope's files must agree on. */
#pragma once

/* At the top, in profiles and in frames: what the format has no place for. Viewers ignore it. */
#define SPEEDSCOPE_OWN_KEY "stacktap"

#define SPEEDSCOPE_WAIT_FRAME "[waiting]"
