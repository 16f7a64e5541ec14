/* Which values and durations share a tally. The BPF programs include this. */
#pragma once

#include <linux/types.h>

/* Keeps the first six bits: 32 buckets for each power of two. */
static inline __attribute__((always_inline)) __u64 value_bucket(__u64 value)
{
	__u64 sign = (__u64)((__s64)value >> 63);
	__u64 size = (value ^ sign) - sign;
	__u64 dropped = size >> 6;
	for (int shift = 1; shift < 64; shift *= 2)
		dropped |= dropped >> shift;
	return ((size & ~dropped) ^ sign) - sign;
}

/* 160 buckets for each power of ten, so that none crosses a bar's edge at 1, 2 or 5. */
static inline __attribute__((always_inline)) __u64 duration_bucket(__u64 time)
{
	__u64 unit = 1;
	if (time >= 10000000000ULL)
		unit = 100000000;
	if (time >= unit * 1000000)
		unit *= 10000;
	if (time >= unit * 10000)
		unit *= 100;
	if (time >= unit * 1000)
		unit *= 10;
	unit *= time < unit * 200 ? 2 : time < unit * 500 ? 5 : 10;
	return time - time % unit;
}
