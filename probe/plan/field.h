/*
 * One value that a site reads: what it is called, how it is shown, and how to get it.
 *
 * The resolver makes these from variables (probe/values/single.h), SDT operands and raw
 * fetches (probe/plan/raw_field.h). The plan's backend then says whether it can fetch each.
 */
#pragma once

#include "probe/resolve/failure.h"
#include "probe/resolve/target.h"
#include "tracefs/type.h"
#include "value/expr.h"
#include "value/schema.h"

/* Where the bits of a number, or the first byte of a string or array, are kept. */
struct storage {
	const expr *at; /* An address if `in_memory`, or else the word that holds them. */
	bool in_memory;
	unsigned bit_skip, bits;
	bool is_signed;
	bool is_user; /* It was asked for with @user. */
};

/* What ends a text. */
enum text_end {
	TEXT_TO_NUL,
	TEXT_COUNTED,
	TEXT_COUNTED_TO_NUL, /* A NUL follows too, which has to do where kp cannot count. */
	TEXT_OF_PATH,	     /* The value is the address of a struct path. */
	TEXT_OF_DENTRY,
};

/* It owns its strings and its field. */
struct plan_field {
	struct field field;
	char *type_name; /* In the source; NULL if unknown. */
	bool is_result;	 /* $retval, or a part of it. */
	bool is_pointer;
	bool is_member;	   /* It was reached through `->`, `.` or an index. */
	unsigned argument; /* Which argument of the request it comes from. */
	/*
	 * The number, or the address of the string. For an array, the address of its first element.
	 * NULL for a raw fetch that only the kernel's own parser understands.
	 */
	const expr *value;
	enum memory_space space; /* Of a string or an array. */
	enum text_end text_end;
	const expr *length; /* Of a counted text, in bytes. */
	unsigned max_bytes; /* The most of a text that is read; 0 for as much as can be. */
	bool fills_array;   /* That is the size of its array, so it is not cut there. */
	bool is_base;	    /* Later parts of its whole value are computed from it. */

	/* For tracefs: its type there, and either the fetch as it was given or where the value is.
	 */
	struct fetch_type fetch_type;
	bool keeps_default_type; /* None was given, and none is written. */
	char *fetch;
	struct storage storage;
};

void plan_field_clear(struct plan_field *cleared);
typedef struct plan_field owned_plan_field;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_plan_field, plan_field_clear)

/* Element @index of an array, or else `value`: a number, or the address of a string. */
const expr *plan_field_element(const struct plan_field *whole, unsigned index);

/* Whether it needs something that was kept when the function was called. */
bool plan_field_needs_entry(const struct plan_field *read);

/* The number that @stored holds, extended to 64 bits. */
const expr *storage_value(const struct storage *stored, enum memory_space space);

/*
 * Gives @typed the type that the kernel shows for its `fetch_type`. Unless that is an array or a
 * string, it also cuts `value` down to that type.
 */
void plan_field_apply_fetch_type(struct plan_field *typed, unsigned address_size, bool in_program);

/* Which moment's registers a fetch sees. */
enum moment {
	MOMENT_PROBE,
	MOMENT_RETURN,	    /* A return probe's. */
	MOMENT_SAVED_ENTRY, /* The argument registers that a return probe saved at the entry. */
};

/* Where a field is read. */
struct fetch_place {
	target *target; /* NULL for a probe that exists already. */
	const struct arch *arch;
	uint64_t address;
	enum moment moment;
	struct changes changes; /* A fetch must read none of it; see struct site. */
	bool used_file_offset;	/* Set when a fetch has @+OFF in it. */
};
