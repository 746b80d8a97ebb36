/* What the samples of `stacktap-agent --moment` say. One with the TID 0 stands for tasks. */
#pragma once

#define MOMENT_METRIC "threads"
#define MOMENT_STATE_LABEL "state"
#define MOMENT_ENDED "ended"           /* a state, beside those of waits and `running` */
#define MOMENT_REMARK_LABEL "[remark]" /* a phrase, such as why it has no stack */
