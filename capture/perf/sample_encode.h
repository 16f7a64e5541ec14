/* The reverse of sample_decode(), for the parts of a sample that kp asks for. */
#pragma once

#include "perfdata/sample.h"

/* Appends a PERF_RECORD_SAMPLE. Its copy of the user stack is shortened if it would not fit. */
void sample_encode(const struct perf_event_attr *attr, const struct sample *sample,
		   GByteArray *out);
