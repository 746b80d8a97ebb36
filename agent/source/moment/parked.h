/* Writes the tasks that are on no thread, as they are now. */
#pragma once

#include "agent/source/moment/roll.h"
#include "agent/source/source.h"

void parked_write(const SourceHost *host, const Roll *roll);
