/*
 * Chooses the functions to probe: those whose result can become the error. It follows the returned
 * value backwards through the code, along every path that fits what has been seen.
 *
 * If it chooses too few, that costs an occurrence, and no wrong answer: see trace/why/explain.h.
 */
#pragma once

#include "trace/why/cause.h"
#include "trace/why/sighting.h"

/* Stands for a result that is not known yet. */
#define ANY_FAILURE UINT64_C(1)

typedef struct suspects suspects;

suspects *suspects_new(atlas *map);
void suspects_free(suspects *all);

/* Takes @top, a call that has returned @number. Says what that alone tells, and wants the rest. */
struct cause *suspects_add_sighting(suspects *all, struct sighting *top, uint64_t number);
/* Wants what it takes to see why @code returns @number. Returns whether this round lacks some. */
bool suspects_add_routine(suspects *all, struct routine *code, uint64_t number);
/* What the instruction @op was last seen to call; nothing if it never was. */
struct address suspects_recall_callee(const suspects *all, const struct routine *code, guint op);
