/* A round with probes on the instructions that the atlas wants. It explains each failure it sees.
 */
#pragma once

#include "trace/why/round.h"

bool watch_run(inquiry *asking, GError **error);
