/*
 * The events that kp makes itself, for temporary probes. Whichever backend read the values, a hit
 * is stored as the record of an ordinary trace event, so perf reads it too:
 *
 *     common fields | __probe_ip | the schema's fields | duration | kp__* | the strings
 *
 * kp__states has a byte for each value, an enum datum_state. A value that was not read is stored
 * as 0, and the print format has perf show its state in place of that number.
 *
 * The layout follows from the schema alone. A recording keeps the schema among the constant strings
 * of its tracing data, which perf carries along and never looks at.
 */
#pragma once

#include "perfdata/tracepoint.h"

/* Plus the event's id, this is the "address" of a schema among those strings. */
#define SCHEMA_ADDRESS UINT64_C(0x6b70736368000000)

/* One hit, to be stored. */
struct typed_hit {
	uint64_t address; /* Of the probe; for the kernel's return probe, of the function. */
	uint64_t caller;  /* Only for that kind of probe. */
	uint32_t thread;
	uint32_t site; /* Its index in the schema. */
	uint64_t owner, frame;
	struct datum duration;
	const struct datum *values; /* One for each element of each field, in order. */
};

/* The text of the event's format file. */
char *typed_event_format(const schema *described, const char *name, uint64_t id);
/* Whether the format of @tracepoint, which has no schema yet, has its fields where @described does.
 */
bool typed_event_fits(const struct tracepoint *tracepoint, const schema *described);
/* Gives @tracepoint, which was read from that text, its types. Takes @described. */
void typed_event_attach(struct tracepoint *tracepoint, schema *described, bool big_endian);
/* Replaces the contents of @raw. */
void typed_event_encode(const struct tracepoint *tracepoint, const struct typed_hit *hit,
			GByteArray *raw);

/* The place that the hit @raw comes from. NULL if the event has no schema, or @raw is damaged. */
const struct schema_site *typed_event_site(const struct tracepoint *tracepoint, struct bytes raw);
/* Appends ` name=value` for each field, and then how the call ended: ` <1.250 ms>`. */
void typed_event_print_values(const struct tracepoint *tracepoint, struct bytes raw, GString *out);
/* What tracepoint_print() shows: the probe's address, and then the values. */
void typed_event_print(const struct tracepoint *tracepoint, struct bytes raw, GString *out);
/* The same without a duration, which would make every hit of a return differ. */
void typed_event_print_untimed(const struct tracepoint *tracepoint, struct bytes raw, GString *out);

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
