/* The fields that are bytes with a length: slices, counted strings, addresses and paths. */
#pragma once

#include "probe/values/maker.h"

enum {
	/* For bytes in hexadecimal, and for any text within a whole value. */
	DEFAULT_SHORT_BYTES = 256
};

/* For an object with a `length`. */
bool counted_read_slice(const struct field_maker *maker);
/* For :string. Sets *@is_done unless the object is no string of C++, Rust or Go, or a list of
 * bytes. */
bool counted_read_contents(const struct field_maker *maker, bool *is_done);
/* For the request's `reading`. */
bool counted_read_as_asked(const struct field_maker *maker);
/* Ends the text that has been made where its array does, of @count bytes or 0, or its owner. */
bool counted_limit_text(const struct field_maker *maker, uint64_t count);
