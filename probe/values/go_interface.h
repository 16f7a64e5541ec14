/*
 * Go's interfaces: the type that one holds, and the text of an error. No method can be called, so
 * the text is put together here, as the Error() of each type of the standard library would do it.
 */
#pragma once

#include "probe/values/builder.h"

/* False if @item is no interface, or is best shown as its two words. */
bool go_interface_add(struct builder *builder, struct item *item);
