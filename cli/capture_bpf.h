/* Puts a --bpf-filter on the probes of a capture. */
#pragma once

#include "cli/capture.h"

/* Sets at which of @probes the filter runs: in a pair, at the end that has what it reads. */
bool capture_place_filter(const struct capture *capture, GPtrArray *probes, GError **error);

/* The last step of capture_install(), if there is a --bpf-filter and nothing is aggregated. */
bool capture_prepare_filter(struct capture *capture, GError **error);
/* In its place without a --bpf-filter: BPF keeps the hits of other calls out of counts and files.
 */
void capture_prepare_steps(struct capture *capture);
/* For each session, before it starts. These do nothing unless one of the two above has work. */
bool capture_attach_filter(struct capture *capture, struct session *session, GError **error);
/* Afterwards: warns of what the filter missed, and takes it off. capture_end() does so too. */
void capture_detach_filter(struct capture *capture);
