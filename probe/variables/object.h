/* A variable, a part of one, or a value that was computed: where it is, and how to read it. */
#pragma once

#include "probe/resolve/failure.h"
#include "probe/variables/walker.h"

struct object object_of_value(struct type type, const expr *value);
struct object object_in_memory(struct type type, const expr *address);

/* The piece that holds the first @bits of @object. */
struct piece object_piece(const struct object *object, uint64_t bits);

/*
 * These return expr_nothing() on failure, and set @why unless it has a reason already. They leave
 * the object's guard to the caller.
 */
const expr *object_number(const struct walker *walker, const struct object *object, failure *why);
const expr *object_address(const struct walker *walker, const struct object *object, failure *why);

/* Replaces a pointer or reference by what it points to. */
bool object_follow(const struct walker *walker, struct object *object, failure *why);
/* Moves to a @member of the struct that @object is. */
void object_enter_member(struct object *object, const struct type_member *member);
/*
 * The same by name, through several levels: "_M_impl._M_start". Ways that are parted by | are tried
 * in turn. Leaves @object alone if none exists.
 */
bool object_enter(struct object *object, const char *ways);
/* From now on it exists only if @condition is not 0 too. */
void object_add_guard(struct object *object, const expr *condition);

/* Says that '@path' has a type which is @wrong. Returns false. */
bool object_refuse_type(const struct object *object, const char *path, const char *wrong,
			failure *why);
/* DW_LANG_Go and the like, or 0 if the type is not from DWARF. */
unsigned type_language(struct type type);

/* Whether @code is about where a global lies, and so holds for all its parts and any backend. */
static inline bool object_fails_as_a_whole(const struct object *object, enum failure_code code)
{
	return !object->is_local && (code == FAILURE_PER_CPU || code == FAILURE_FREED);
}
