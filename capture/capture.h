/*
 * One run of kp trace, record or stat: from what was typed to hits, and back to a clean kernel.
 *
 *   capture_init
 *   capture_add_request   for each -e and each probe
 *   capture_plan          resolves the probes and chooses their backends; changes nothing
 *   capture_install       adds the probes and fills in `events`
 *   capture_attach        on a session of those events, once it is open
 *   capture_stream        or counter_run(), or capture_take_tallies()
 *   capture_detach
 *   capture_end           removes the probes, whatever came before
 *
 * A temporary probe that reads values is two kinds of event. The hidden ones are the kernel's, and
 * make the probe fire. The one that users see is kp's own: capture/hit_writer.h makes its samples
 * from what either backend has read. So whoever takes the stream sees ordinary perf records, and
 * cannot tell the backends apart.
 */
#pragma once

#include "bpf/programs.h"
#include "capture/perf/sampler.h"
#include "capture/state.h"

/* The caller then sets what capture/state.h says. */
void capture_init(struct capture *capture, enum capture_purpose purpose);
/* The text is borrowed. */
struct capture_request *capture_add_request(struct capture *capture, const char *text,
					    bool is_probe);
bool capture_has_use(const struct capture *capture, enum request_use use);

bool capture_plan(struct capture *capture, GError **error);
bool capture_install(struct capture *capture, GError **error);

bool capture_attach(struct capture *capture, struct session *session, GError **error);
/* The BPF programs of the attached session, or NULL if it has none. */
programs *capture_programs(const struct capture *capture);
/* sampler_run(), with the hits of temporary probes made into samples of their events. */
bool capture_stream(struct capture *capture, struct sampler *sampler,
		    const struct sampler_sink *sink, GError **error);

/* For CAPTURE_TALLIES: what has been added up since the last call. */
tallies *capture_take_tallies(struct capture *capture, bool is_last, GError **error);
/* Without BPF: the struct kept_stack of those tallies that are new since the last call. */
GArray *capture_take_stacks(struct capture *capture);

/* What a session has not shown, besides the records that found their ring full. */
struct capture_losses {
	uint64_t counts[LOSS_KINDS];
	uint64_t skipped;    /* By the kernel, inside another BPF program. */
	uint64_t open_calls; /* Of programs. They threw, jumped away or have not ended. */
};

/* While BPF sends the hits of a session: how many have not been sent so far. */
uint64_t capture_count_lost(struct capture *capture);
/* Once the session has stopped. */
struct capture_losses capture_detach(struct capture *capture);

/* Fails, and sets @error, if a probe has to stay. */
bool capture_end(struct capture *capture, GError **error);
/* Whether a probe reads pointers to a program's functions, which only its mappings can name. */
bool capture_names_functions(const struct capture *capture);
