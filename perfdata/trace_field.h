/* The fields of a trace event, and their values in a sample's raw data. */
#pragma once

#include "value/schema.h"
#include "value/whole.h"

/* What a field of a typed event is for: see perfdata/typed_layout.h. */
enum field_role {
	FIELD_ROLE_PLAIN, /* Also every field of any other event. */
	FIELD_ROLE_VALUE,
	FIELD_ROLE_DURATION,
	FIELD_ROLE_OWNER, /* From here on they are kp's own, and are never shown. */
	FIELD_ROLE_FRAME,
	FIELD_ROLE_TREE,
	FIELD_ROLE_ORDER,
	FIELD_ROLE_LAST,
	FIELD_ROLE_SITE,
	FIELD_ROLE_STATES,
	FIELD_ROLES,
};

struct trace_field {
	const char *name;
	const char *type; /* As the format spells it. */
	unsigned offset, size;
	unsigned element_size;	 /* Of one number; equal to the size unless it is an array. */
	struct value_type value; /* Of each element. Its enumerators are borrowed. */
	enum field_role role;
	const struct field *source; /* Of a FIELD_ROLE_VALUE. */
	/* The next of this name, if sites give it different types. A hit has at most one. */
	const struct trace_field *namesake;
	unsigned state_offset; /* Of the first element's enum datum_state; or 0. */
	bool is_array;
	bool is_dynamic;  /* The field only says where the data is. */
	bool is_relative; /* ... counted from the field's end. */
	bool big_endian;
};

static inline bool trace_field_is_hidden(const struct trace_field *field)
{
	return field->role >= FIELD_ROLE_OWNER;
}

static inline bool trace_field_is_text(const struct trace_field *field)
{
	return field->value.kind == VALUE_TEXT;
}

/* __probe_ip, __probe_func or __probe_ret_ip, which come before a probe's values. */
static inline bool trace_field_is_probe_address(const struct trace_field *field)
{
	return field->role == FIELD_ROLE_PLAIN && g_str_has_prefix(field->name, "__probe_");
}

struct tracepoint {
	const char *group, *name;
	uint64_t id;
	struct trace_field *fields; /* The common_ fields, then the event's own. */
	unsigned field_count, common_count;
	bool is_probe, is_return; /* A kprobe or uprobe; one on a function's return. */
	char *format;
	unsigned batch; /* How many recordings' formats its set had read before. */
	schema *schema; /* NULL unless kp made the event. */
	const struct trace_field
		*by_role[FIELD_ROLES]; /* The last of each role, if it has a schema. */
	const struct symbol_hook *symbols;
	struct print_library *library;
	struct print_plan *plan;
};

const struct trace_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name);

/* All the bytes of the field; data is NULL if @raw does not hold them. */
struct bytes trace_field_bytes(const struct trace_field *field, struct bytes raw);
/* 1 unless the field is an array. */
size_t trace_field_count(const struct trace_field *field, struct bytes raw);
struct datum trace_field_read(const struct trace_field *field, struct bytes raw, size_t index);

/* Quicker, for the usual field: one number that cannot fail. False if it takes the above. */
static inline bool trace_field_read_plain(const struct trace_field *field, struct bytes raw,
					  uint64_t *number)
{
	size_t end = field->offset + field->size;
	if (field->is_array || field->is_dynamic || field->big_endian || field->state_offset ||
	    trace_field_is_text(field) || field->size != field->element_size ||
	    end < sizeof(*number) || end > raw.size)
		return false;
	/* Whatever its size, it is the top of the word that ends with it. */
	uint64_t word;
	memcpy(&word, raw.data + end - sizeof(word), sizeof(word));
	word = GUINT64_FROM_LE(word);
	unsigned rest = 64 - 8 * field->size;
	*number = field->value.is_signed ? (uint64_t)((int64_t)word >> rest) : word >> rest;
	return true;
}

/* Whether the field belongs to other sites of the event than the one that @raw comes from. */
bool trace_field_is_absent(const struct trace_field *field, struct bytes raw);
/* Whether it is shown element by element. An array that failed as a whole is one "(fault)". */
bool trace_field_has_elements(const struct trace_field *field, struct bytes raw);
/* The shape of the whole value that @field is a part of; or NULL. */
static inline const value_shape *trace_field_shape(const struct trace_field *field)
{
	return field->source ? field->source->whole : NULL;
}

/* Where a struct whole reads its parts. */
struct recorded_parts {
	const struct trace_field *first;
	struct bytes raw;
};

/* The whole value that starts with the field `parts->first`. It borrows @parts. */
struct whole trace_field_whole(const struct tracepoint *tracepoint,
			       const struct recorded_parts *parts);
/* The first part of the whole value that is called @name, and that @raw has if any does; or NULL.
 */
const struct trace_field *tracepoint_whole(const struct tracepoint *tracepoint, const char *name,
					   struct bytes raw);

/* Of @field and its namesakes, the one that @raw has; @field if it has none. */
static inline const struct trace_field *trace_field_choose(const struct trace_field *field,
							   struct bytes raw)
{
	for (const struct trace_field *each = field; field->namesake && each; each = each->namesake)
		if (!trace_field_is_absent(each, raw))
			return each;
	return field;
}
/* Appends the value, safe for a terminal: -1, 0x1f, text, (fault) or {1,2}. See datum_print(). */
void trace_field_print(const struct trace_field *field, struct bytes raw, GString *out);
