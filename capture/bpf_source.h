/* The BPF backend of a capture: adds its probes, attaches its programs, and reads their records. */
#pragma once

#include "bpf/programs.h"
#include "capture/state.h"
#include "perfdata/sample.h"

typedef struct bpf_source bpf_source;

/* For the capture's `bpf_tables`. Appends its hidden events to the capture's. */
bpf_source *bpf_source_new(struct capture *capture, GError **error);
void bpf_source_free(bpf_source *source);

/* Once the session is open. It can be attached to another after it has been detached. */
bool bpf_source_attach(bpf_source *source, struct session *session, GError **error);
void bpf_source_detach(bpf_source *source);
programs *bpf_source_programs(const bpf_source *source);

/* The event through which hits come. */
const struct event *bpf_source_output(const bpf_source *source);
/* Gives the hit in one of its samples to the capture's writer. */
void bpf_source_take(bpf_source *source, const struct sample *sample);
/* The same for the hits that came another way. With @is_last, also for those that still wait. */
void bpf_source_take_rest(bpf_source *source, bool is_last);
