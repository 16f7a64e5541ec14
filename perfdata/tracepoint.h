/* Trace events: their formats, read by libtraceevent, and the fields in a sample's raw data. */
#pragma once

#include "base/reader.h"

struct trace_field {
	const char *name;
	const char *type; /* As the format spells it. */
	unsigned offset, size;
	unsigned element_size; /* Of one number; equal to the size unless it is an array. */
	bool is_text;
	bool is_array; /* Of numbers, or of strings if is_text. */
	bool is_signed;
	bool is_hex;	  /* Shown in hexadecimal. */
	bool is_dynamic;  /* The field only says where the data is. */
	bool is_relative; /* ... counted from the field's end. */
	bool big_endian;
};

struct trace_value {
	enum trace_value_kind {
		TRACE_MISSING, /* The record is too short. */
		TRACE_NUMBER,
		TRACE_TEXT,
		TRACE_FAULT, /* The kernel could not read the string. */
	} kind;
	uint64_t number;   /* Sign-extended if the field is signed. */
	struct bytes text; /* Without its NUL, and not yet safe to show. */
};

struct tracepoint {
	const char *group, *name;
	uint64_t id;
	struct trace_field *fields; /* The common_ fields, then the event's own. */
	unsigned field_count, common_count;
	bool is_probe, is_return; /* A kprobe or uprobe; one on a function's return. */
	char *format;
	struct print_library *library;
	struct print_plan *plan;
};

typedef struct tracepoint_set tracepoint_set;

/* An empty set for this machine's byte order and size of long. */
tracepoint_set *tracepoint_set_new(void);
void tracepoint_set_free(tracepoint_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(tracepoint_set, tracepoint_set_free)

/* Adds the text of events/GROUP/EVENT/format. The set owns the result. */
const struct tracepoint *tracepoint_set_add(tracepoint_set *set, const char *group,
					    const char *format, GError **error);
/* Adds every format in a recording's tracing data. On failure, those that could be read stay. */
bool tracepoint_set_read(tracepoint_set *set, struct bytes tracing_data, GError **error);
const struct tracepoint *tracepoint_set_find(const tracepoint_set *set, uint64_t id);

/* The name of the kernel function at @address, and its @start; NULL if unknown. */
typedef const char *(*tracepoint_resolver)(void *data, uint64_t address, uint64_t *start);
/* For formats that print an address as a symbol. */
void tracepoint_set_resolver(tracepoint_set *set, tracepoint_resolver resolver, void *data);

const struct trace_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name);
/* Appends @raw as the event's print format lays it out, on one line and safe for a terminal. */
void tracepoint_print(const struct tracepoint *tracepoint, struct bytes raw, GString *out);

/* All the bytes of the field; data is NULL if @raw does not hold them. */
struct bytes trace_field_bytes(const struct trace_field *field, struct bytes raw);
/* 1 unless the field is an array. */
size_t trace_field_count(const struct trace_field *field, struct bytes raw);
struct trace_value trace_field_read(const struct trace_field *field, struct bytes raw,
				    size_t index);
/* Appends the value, safe for a terminal: -1, 0x1f, text, (fault) or {1,2}. */
void trace_field_print(const struct trace_field *field, struct bytes raw, GString *out);
/* The same for one that was read from @field. */
void trace_value_print(const struct trace_field *field, struct trace_value value, GString *out);
