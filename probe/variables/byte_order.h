/* Which numbers are kept in the order of the network. */
#pragma once

#include "probe/variables/walker.h"

bool object_is_big_endian(const struct object *object);
/* Whether it is such a number, and an IPv4 address too. The kernel's types say so only by its name.
 */
bool object_is_ipv4(const struct object *object);
