/* The value of a field, as part of a key (report/sort_key.h). Equal values give equal bytes. */
#pragma once

#include "perfdata/tracepoint.h"

struct packed_field {
	uint64_t number; /* For a text or an array, how far past this its bytes or elements lie. */
	uint32_t size;	 /* Their count. */
	uint16_t namesake; /* Which of the fields of this name it is a value of. */
	uint16_t state;
};

/* Fills the struct packed_field at @offset in @out, and appends any text or elements. */
void packed_field_store(const struct trace_field *field, struct bytes raw, GString *out,
			size_t offset);

/* Each of these takes the @field that was stored. */
bool packed_field_is_array(const struct trace_field *field, const struct packed_field *packed);
/* 1 unless it is an array. */
size_t packed_field_count(const struct trace_field *field, const struct packed_field *packed);
struct datum packed_field_read(const struct trace_field *field, const struct packed_field *packed,
			       size_t index);
int packed_field_compare(const struct trace_field *field, const struct packed_field *left,
			 const struct packed_field *right);
