/*
 * The samples of perf record --off-cpu. A BPF program makes them, so their ordinary fields are
 * those of whatever ran at that moment, or 0. Their raw data tells who slept, where and how long.
 */
#pragma once

#include "perfdata/sample.h"

/* Whether the raw data of @sample holds all that it should. */
bool off_cpu_is_whole(const struct sample *sample, bool is_big_endian);
/*
 * Puts what the raw data of @sample says in place of its thread, period, address and chain, which
 * is kept in @chain (uint64_t).
 *
 * `pid` and `tid` may be exchanged: perf writes them one way round for a long sleep, and the other
 * way for the sums of short ones.
 */
void off_cpu_unpack(struct sample *sample, bool is_big_endian, GArray *chain);
