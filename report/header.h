/* What a recording says about itself, as the comment lines of --header. */
#pragma once

#include "perfdata/recording.h"

void header_print(const recording *input, bool with_topology, GString *out);
