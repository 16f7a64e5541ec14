/*
 * Remembers what the latest call chains were found to mean. A probe is mostly reached in a few
 * ways, and then its stacks need not be resolved frame by frame.
 */
#pragma once

#include "capture/replay.h"
#include "report/call_tree.h"

/* Free it with g_free(). */
typedef struct stack_memo stack_memo;

stack_memo *stack_memo_new(void);
/*
 * Where the node for the stack of @hit is kept. It holds NULL, for the caller to fill, unless the
 * same event had the same chain lately and the addresses still mean the same.
 */
struct call_node **stack_memo_find(stack_memo *memo, const struct hit *hit);
