/* Completes a probe. */
#pragma once

#include "cli/complete/completion.h"

/* A function or a marker, and after it the variables there. */
void complete_probe(struct completion *state);
