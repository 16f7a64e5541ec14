/*
 * One value of one hit, and the only place that turns a value into words. kp trace, script, report
 * and stat all print through here, so they cannot disagree.
 *
 *     42    -2 (ENOENT)    1 (READING)    0xffff8880    true    65 ('A')    "text"...    (fault)
 */
#pragma once

#include "base/json.h"
#include "base/reader.h"
#include "value/state.h"

enum value_kind {
	VALUE_INTEGER,
	VALUE_HEX, /* A pointer, or a number that was asked for in hexadecimal. */
	VALUE_BOOLEAN,
	VALUE_CHARACTER,
	VALUE_FLOAT,
	VALUE_SYMBOL, /* The address of code, shown with its function. */
	VALUE_TEXT,
	VALUE_STACK, /* Only a key of kp stat. The number identifies the stack. */
};

/* A finer way to show a value of some kind. */
enum value_format {
	FORMAT_PLAIN,
	/* Of a VALUE_TEXT, which then has a length of its own and may hold NULs. */
	FORMAT_COUNTED,
	FORMAT_BYTES, /* <de ad 00> */
	FORMAT_IPV6,
	FORMAT_MAC,
	/* Of a VALUE_INTEGER. */
	FORMAT_IPV4,
	FORMAT_FLAGS, /* Its enumerators are masks. Those of several bits come first. */
};

enum {
	IPV6_BYTES = 16,
	MAC_BYTES = 6,
};

/* Which numbers stand for an errno. */
enum errno_rule {
	ERRNO_NEVER,
	ERRNO_NEGATIVE,
	ERRNO_EITHER_SIGN,
	ERRNO_BELOW_MINUS_ONE, /* In a program, -1 only says that something failed. */
};

struct enumerator {
	char *name;
	uint64_t value; /* Extended as its type says. */
};

/* All that is needed to show a value, with no debug info at hand. It owns its members. */
struct value_type {
	enum value_kind kind;
	unsigned bits; /* Of a number. */
	bool is_signed;
	enum errno_rule errno_rule;
	GArray *enumerators; /* struct enumerator; or NULL. */
	enum value_format format;
};

/* Everything is borrowed. */
struct datum {
	const struct value_type *type;
	enum datum_state state;
	uint64_t number;   /* Extended as the type says; the bits of a float. */
	struct bytes text; /* Without a final NUL, and not yet safe to show. */
};

struct value_type value_type_copy(const struct value_type *type);
void value_type_clear(struct value_type *type);
bool value_type_equal(const struct value_type *left, const struct value_type *right);
void value_type_add_enumerator(struct value_type *type, const char *name, uint64_t value);

/*
 * The rule for a field, by its name, the name of its type (or NULL) and where it is. In a program,
 * negative results count as errors only with @all_results.
 */
struct errno_clues {
	const char *name, *type_name;
	bool is_result, is_pointer, in_program, all_results;
};
enum errno_rule errno_rule_of(struct errno_clues clues);

/* Whether there is a value: the state is DATUM_READ or DATUM_CUT. */
static inline bool datum_is_read(const struct datum *value)
{
	return value->state <= DATUM_CUT;
}

/* The name of its enumerator or errno, not yet safe to show; or NULL. */
const char *datum_label(const struct datum *value);
double datum_real(const struct datum *value);
/* Orders values of one type: by state, and then as numbers or as bytes. */
int datum_compare(const struct datum *left, const struct datum *right);

/* Names the function at @address and gives its @start; or returns NULL. */
struct symbol_hook {
	const char *(*resolve)(void *data, uint64_t address, uint64_t *start); /* May be NULL. */
	void *data;
};

/* Bits that leave something out. 0 is the form of a line of kp trace. */
enum datum_style {
	DATUM_UNQUOTED = 1, /* For a column of a table. */
	DATUM_UNLABELED = 2,
};

/* Appends @value on one line, safe for a terminal. @symbols may be NULL. */
void datum_print(const struct datum *value, unsigned style, const struct symbol_hook *symbols,
		 GString *out);
/* The same as a new string. */
char *datum_format(const struct datum *value, unsigned style, const struct symbol_hook *symbols);
/* "vfs_read+0x12" for a VALUE_SYMBOL, "A|B" for flags, or else datum_label(). May be NULL. */
char *datum_name(const struct datum *value, const struct symbol_hook *symbols);
/* "fault", "unavailable", "unseen", "cut" or "missing"; NULL for a value that was read whole. */
const char *datum_state_name(enum datum_state state);

/* NULL, which is JSON's null, unless it was read. */
json_object *datum_to_json(const struct datum *value);
