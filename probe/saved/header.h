/* Which saved probes may go into perf's `probes` file, and how perf spells their headers. */
#pragma once

#include "probe/saved/saved_probe.h"

/* The text that two requests share if they are the same: perf's spelling, or failing that kp's. */
char *saved_header_key(const probe_spec *spec);
/* The same for stored text, which stands for itself if kp cannot parse it. */
char *saved_header_key_of_text(const char *text);
/* The header, or NULL if perf might reject or misread the probe. */
char *saved_header_for_perf(const saved_probe *saved);
