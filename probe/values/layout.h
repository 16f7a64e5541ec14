/* Lays out an object by its type: structs, arrays, enums with data, and what stands for others. */
#pragma once

#include "probe/values/builder.h"

/* Adds the nodes and parts of @item, and may change that. */
void layout_add(struct builder *builder, struct item *item);
