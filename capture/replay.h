/*
 * The stream of hits that every command reads: samples in time order, each with its event, thread
 * and addresses. The records come from a recording, or are fed in as they happen (capture/live.h).
 */
#pragma once

#include <signal.h>

#include "capture/selection.h"
#include "symbols/stack.h"

enum {
	/* Past this, the oldest records are let out without waiting for the end of their round. */
	REPLAY_WAITING_BYTES_MOST = 2000 << 20
};

struct replay_options {
	struct symbol_options symbols;
	struct selection selection;
	struct stack_options stacks;
	/* Once this is set, a file ends, and a pipe ends when its writer has gone quiet. */
	const volatile sig_atomic_t *interrupted;
};

typedef struct replay replay;

enum hit_kind {
	HIT_SAMPLE,
	HIT_LEFT_OUT, /* A sample that the selection refuses by its thread, address or values. */
	HIT_OUTSIDE,  /* ... or by its CPU or time. It is no part of any total. */
	HIT_LOST,     /* The kernel dropped `lost` records just before this. */
	HIT_PAUSE,    /* A pipe or a live run has nothing more for now. No other member is set. */
};

/* Valid until the next is asked for. */
struct hit {
	enum hit_kind kind;
	const struct recorded_event *event;
	struct sample sample;
	const struct thread *thread;
	uint64_t lost;
	replay *source;
	bool fails_only_filter; /* It is left out, but passes the rest of the selection. */
	bool has_frame, has_stack;
	struct frame frame;
};

/* Takes over @input, also on failure. @options is borrowed. */
replay *replay_new(recording *input, struct replay_options *options, GError **error);
/* For records that replay_feed() brings. Everything is borrowed, and the selection is not used. */
replay *replay_new_fed(const struct recorded_events *events, const struct recording_info *info,
		       const struct replay_options *options, GError **error);
void replay_feed(replay *source, const struct recorded *record);
/* As struct sampler_sink has rounds. Then take hits until a HIT_PAUSE, or after the last, NULL. */
void replay_end_round(replay *source, bool is_last);
void replay_free(replay *source);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(replay, replay_free)

/* NULL if it is fed. */
const recording *replay_recording(const replay *source);
/* struct recorded_event */
const GPtrArray *replay_events(const replay *source);
const struct selection *replay_selection(const replay *source);
machine *replay_machine(const replay *source);
bool replay_has_stacks(const replay *source);

/* NULL at the end. Then ask recording_check() about damage. */
struct hit *replay_next(replay *source);

/* So far. */
bool replay_has_ended(const replay *source);
uint64_t replay_lost(const replay *source);
uint64_t replay_out_of_order(const replay *source);
/* Records of mappings, names and forks. While this stands still, addresses keep their meaning. */
uint64_t replay_changes(const replay *source);
/* Samples whose deferred user stack never came. */
uint64_t replay_missing_stacks(const replay *source);

/* Symbols are looked up on the first call for a hit. */
const struct frame *hit_frame(struct hit *hit);
const struct stack *hit_stack(struct hit *hit);
/* The name of the machine that it happened on; NULL if a recording does not say. */
const char *hit_host(const struct hit *hit);
