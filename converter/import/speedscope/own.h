/* Gives a speedscope file from stacktap its metric, threads and times back. */
#pragma once

#include "converter/import/speedscope/document.h"

void speedscope_own_take_facts(Profile *profile, const OwnFacts *own);

/* Gives the metric. */
MetricId speedscope_own_observe(const Document *document, const Lane *lane);
