/*
 * kp why: from a call that fails to the line that made it fail.
 *
 * To probe every branch of a kernel would take far too long, so it goes in rounds, and each uses
 * one more occurrence of the failure:
 *
 *   survey.h   Which functions ran? The function tracer shows, and suspects.h picks those whose
 *              result can have become the error.
 *   watch.h    Which way did their branches go? explain.h finds the line from that.
 *   watch.h    The same again, with the variables of that line.
 *
 * A program has no survey, and neither has the whole machine. The suspects then come from the code
 * alone, and a call through a pointer takes one more round. A kernel without debug info has only
 * surveys, with probes on returns: see results.h.
 */
#pragma once

#include "trace/why/round.h"

/* Finds the code, and changes nothing. @options is borrowed. */
inquiry *inquiry_new(const struct inquiry_options *options, GError **error);
/* Even if it fails, `found` has what was learnt until then. A command may still be running. */
bool inquiry_run(inquiry *asking, GError **error);
void inquiry_free(inquiry *asking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(inquiry, inquiry_free)
