/* Types that no debug info describes: those of casts, of `&x` and of arithmetic. */
#pragma once

#include "value/type.h"

/* Each is made once, and is never freed. @size is in bytes. */
struct type type_make_integer(unsigned size, bool is_signed);
struct type type_make_pointer(struct type target, unsigned size);
/* An int that is shown with the name of its error. */
struct type type_make_errno(void);
struct type type_make_array(struct type element, uint64_t count);

/*
 * What C's own words such as "unsigned long" name, or a name that means the same everywhere, such
 * as u32 or size_t, where a pointer has @address_size bytes. False for any other name.
 */
bool type_make_builtin(const char *name, unsigned address_size, struct type *made);
