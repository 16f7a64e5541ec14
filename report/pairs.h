/* Matches each hit that ends something, such as a return, with the hit that began it. */
#pragma once

#include "capture/calls.h"
#include "capture/replay.h"

enum {
	PAIRS_RETURNS_MOST = 64, /* Nested ones that the kernel probes in a program. */
	PAIRS_OPEN_MOST = 4096,	 /* Beginnings that wait on one thread. */
};

struct pair {
	char *name; /* "probe:vfs_read", or "sdt_demo:begin -> sdt_demo:end". */
	/* NULL if the end is a typed return, which then stands for the whole call by itself. */
	const struct recorded_event *begin;
	const struct recorded_event *end;
	bool is_call;		 /* It begins at the entry of a function, and ends at its return. */
	bool is_filtered_at_end; /* --filter tests a field that only the end has. */
	/* NAME__tail, for an end that is NAME__return; or NULL. */
	const struct recorded_event *tail;
	uint64_t tail_calls;
	const struct trace_field *begin_key, *end_key; /* NULL to match by thread. */
	uint64_t unended, unbegun;		       /* Hits that found no partner. */
	bool is_too_deep; /* A return came with more calls open than the kernel follows. */
	call_table *open;
};

/* A beginning and its end. */
struct paired_span {
	uint64_t start, duration;
	bool is_selected;
	void *data; /* What pair_begin() was given, now the caller's again; or NULL. */
};

typedef struct pairs {
	GPtrArray *list; /* struct pair */
	/* Gets the data of a beginning that will have no end. May be NULL. */
	void (*abandon)(void *data);
} pairs;

pairs *pairs_new(void (*abandon)(void *data));
void pairs_free(pairs *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pairs, pairs_free)

/* Adds what the names of @events suggest: f and f__return, x_begin and x_end, and the like. */
void pairs_guess(pairs *set, const GPtrArray *events);
/* Adds "BEGIN,END", or for a single name the guessed pairs that it begins. */
bool pairs_add(pairs *set, const GPtrArray *events, const char *text, GError **error);
/* Matches across threads, by the value of "FIELD" or of "BEGIN_FIELD,END_FIELD". */
bool pairs_match_by(pairs *set, const char *names, GError **error);
/* Decides at which of its events each pair is filtered. Fails if the filter needs both. */
bool pairs_bind_selection(pairs *set, const struct selection *selection, GError **error);
/* Gives up on all open beginnings: at the end, and after a loss, which may hide their ends. */
void pairs_abandon(pairs *set);

/* The goroutine that @hit belongs to; 0 outside Go, or if it is not known. */
uint64_t hit_goroutine(const struct hit *hit);
/* Whether the selection may keep what the beginning @hit starts, depending on its end. */
bool pair_wants(const struct pair *pair, const struct hit *hit);
/*
 * Give these three the hits that the selection refuses too, or the others would meet wrong
 * partners. @data, which may be NULL, comes back in the span or through `abandon`.
 */
void pair_begin(pairs *set, struct pair *pair, const struct hit *hit, void *data);
/* Takes the latest open beginning, so that nested calls match. False if there is none. */
bool pair_end(pairs *set, struct pair *pair, const struct hit *hit, struct paired_span *span);
/* For a hit of the pair's `tail`: gives up on the latest open beginning, whose end is not seen. */
void pair_leave(pairs *set, struct pair *pair, const struct hit *hit);
