/* The hit of a trace event as JSON. */
#pragma once

#include "perfdata/trace_field.h"

/*
 * Adds the hit @raw of any trace event, typed or not, to @object: `fields`, without the probe's
 * addresses, and those of `names`, `truncated`, `problems`, `duration_ns`, `tail_call`, `callee`
 * and `shared` that apply.
 */
void typed_event_set_json(const struct tracepoint *tracepoint, struct bytes raw,
			  json_object *object);

enum hit_json_style {
	HIT_JSON_ADDRESSES = 1,	 /* With the fields __probe_*. */
	HIT_JSON_DECIMAL = 2,	 /* Numbers in place of "0x..." */
	HIT_JSON_ONLY_ENTRY = 4, /* Only the values that were read when the call began. */
	HIT_JSON_ONLY_EXIT = 8,	 /* Only the others. */
};

/* Its two halves: up to `problems`, with the bits of enum hit_json_style; and the rest. */
void typed_event_set_json_fields(const struct tracepoint *tracepoint, struct bytes raw,
				 unsigned style, json_object *object);
void typed_event_set_json_ending(const struct tracepoint *tracepoint, struct bytes raw,
				 json_object *object);
/* Enters @value as @key in those of `names`, `truncated` and `problems` that apply to it. */
void typed_value_set_notes(const struct datum *value, const char *key,
			   const struct symbol_hook *symbols, json_object *object);
