/* Completes the names of what is on this machine. */
#pragma once

#include "cli/complete/completion.h"

void complete_processes(struct completion *state);
void complete_modules(struct completion *state);
void complete_events(struct completion *state);
void complete_installed_probes(struct completion *state);
