/* Tells what a run did not see. These warnings are shown even with -q. */
#pragma once

#include "capture/capture.h"

void losses_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The sentence for the @names of probes or tables of which event_zero_is_unsure() holds. */
char *losses_describe_unsure_zeros(const GPtrArray *names);
/* The hits that the kprobes of @events missed, and that a 0 is unsure. The events are open. */
void losses_report_misses(const GPtrArray *events);
/*
 * Those, and the records that found their buffer full; call it while the events are open. @noted is
 * the sum of the PERF_RECORD_LOST records, which is all there is before Linux 6.0. Returns how many
 * records were lost.
 */
uint64_t losses_report(const GPtrArray *events, uint64_t noted);
/* Each event's doubt, and that children may have lost uprobes. losses_report_misses() says so too.
 */
void losses_report_doubts(const GPtrArray *events);

/* A sentence for each enum loss in @counts, and for the hits that were @missed. */
GPtrArray *losses_describe_bpf(const uint64_t *counts, uint64_t missed);
void losses_report_sentences(const GPtrArray *sentences);
/* What capture_detach() gave. Open calls mean something only if the run @has_all_hits. */
void losses_report_capture(const struct capture *capture, const struct capture_losses *losses,
			   bool has_all_hits);
