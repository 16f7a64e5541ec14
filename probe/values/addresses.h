/* Network addresses, shown as people write them. */
#pragma once

#include "probe/values/builder.h"

/* False if @item is no address. */
bool addresses_add(struct builder *builder, struct item *item);
