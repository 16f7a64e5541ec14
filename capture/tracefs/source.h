/*
 * The backend of a capture that has no BPF: it defines the sites in tracefs, and does in kp what
 * bpf/kernel does in the kernel. It computes the values, follows steps, pairs calls, filters and
 * adds up.
 */
#pragma once

#include "capture/tracefs/adder.h"

typedef struct tracefs_source tracefs_source;

/* For the capture's `tracefs_tables`. Appends its hidden events to the capture's. */
tracefs_source *tracefs_source_new(struct capture *capture, GError **error);
void tracefs_source_free(tracefs_source *source);

/* Whether the two below must get their records in time order. */
bool tracefs_source_needs_order(const tracefs_source *source);
/* Gives the capture's writer, or the adder, the hit in a sample of the hidden @event, if that ends
 * in one. */
void tracefs_source_take(tracefs_source *source, const struct event *event,
			 const struct sample *sample);
/* For any other record: the end of a thread, or a loss, ends the calls that were open. */
void tracefs_source_notice(tracefs_source *source, const struct perf_event_header *record);

/* NULL unless the capture is for tallies. */
adder *tracefs_source_adder(const tracefs_source *source);
/* The calls that have met none of their returns and tail calls; but for tallies, only a program's.
 */
uint64_t tracefs_source_count_open_calls(const tracefs_source *source);
