/* The type of a fetch argument: what follows its colon. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	FETCH_MOST_ELEMENTS = 64
};

enum fetch_type_kind {
	FETCH_TYPE_NONE, /* No type was given. */
	FETCH_TYPE_UNSIGNED,
	FETCH_TYPE_SIGNED,
	FETCH_TYPE_HEX,
	FETCH_TYPE_BITFIELD,
	FETCH_TYPE_CHAR,
	FETCH_TYPE_STRING,
	FETCH_TYPE_USTRING,
	FETCH_TYPE_SYMBOL,
	FETCH_TYPE_SYMSTR,
	FETCH_TYPE_DENTRY_NAME, /* %pd */
	FETCH_TYPE_FILE_NAME,	/* %pD */
};

struct fetch_type {
	enum fetch_type_kind kind;
	/* Of a number, or of a bitfield's container. 0 for a bare u, s or x: the variable's size.
	 */
	unsigned bits;
	unsigned width; /* A bitfield's bits... */
	unsigned shift; /* ...and its lowest one. */
	unsigned count; /* The N of TYPE[N]; 0 if it is no array. */
};

/* Fails with ERROR_USAGE and the list of types. */
bool fetch_type_parse(const char *text, struct fetch_type *type, GError **error);
/* NULL for FETCH_TYPE_NONE. */
char *fetch_type_format(const struct fetch_type *type);
/* string or ustring, or an array of them. */
bool fetch_type_is_string(const struct fetch_type *type);
/* A bare u, s or x, which the kernel does not know. */
bool fetch_type_lacks_size(const struct fetch_type *type);
/* u, s or x, with or without a size. */
bool fetch_type_is_number(const struct fetch_type *type);
/* The smallest size of a fetch that holds @bits, in bits. */
unsigned fetch_size_for(uint64_t bits);
