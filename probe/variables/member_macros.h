/* The macros that everyday network code uses as members, such as sk->sk_dport. No debug info has
 * them. */
#pragma once

#include "value/type.h"

/* The way to try for the member @name of the struct @type, for object_enter(); or NULL. */
char *member_macro_expand(struct type type, const char *name);
/* The names of those that @type has. The array frees them. */
GPtrArray *member_macro_names(struct type type);
