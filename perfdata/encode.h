/* Appends the pieces that perf.data is made of, in this machine's byte order. */
#pragma once

#include <glib.h>

#include "perfdata/format.h"

void encode_bytes(GByteArray *out, const void *data, size_t size);
void encode_zeros(GByteArray *out, size_t size);
void encode_u16(GByteArray *out, uint16_t value);
void encode_u32(GByteArray *out, uint32_t value);
void encode_u64(GByteArray *out, uint64_t value);
/* @text and one or more NULs, to a multiple of @align bytes. */
void encode_name(GByteArray *out, const char *text, size_t align);
/* A feature's string, and its list of the @count strings in @texts. */
void encode_string(GByteArray *out, const char *text);
void encode_list(GByteArray *out, char *const *texts, guint count);
void encode_attr(GByteArray *out, const struct perf_event_attr *attr);

/*
 * A record is begun with a header alone, or with the whole fixed part @record of @size bytes. Give
 * what either returns to encode_record_end(), which pads the record and sets its size.
 */
guint encode_record_begin(GByteArray *out, uint32_t type);
guint encode_record_begin_with(GByteArray *out, const void *record, size_t size);
void encode_record_end(GByteArray *out, guint start);
