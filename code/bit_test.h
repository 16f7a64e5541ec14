/*
 * A test of one register, packed into a number so that a probe can carry it as a constant. kp and
 * its BPF programs both include this.
 *
 * No branch looks at more than three parts of a register: x86's `jle` has ZF, SF and OF. Each part
 * is zero or not, so there are eight cases, and a bit for each says whether the test fails then.
 * The number 0 is thus the test that always holds.
 *
 *   byte 0      the cases that fail
 *   bytes 1-3   an enum bit_test_part each
 */
#pragma once

#include <linux/types.h>

enum {
	BIT_TEST_PARTS = 3,
	BIT_TEST_CASES = 1 << BIT_TEST_PARTS,
};

enum bit_test_part {
	PART_UNUSED,
	PART_LOW_HALF,
	PART_WHOLE,
	PART_BIT, /* Plus the number of the bit. */
};

static inline __u64 bit_test_mask(__u32 test, unsigned index)
{
	unsigned part = test >> (index + 1) * 8 & 0xff;
	if (part >= PART_BIT)
		return 1ULL << ((part - PART_BIT) & 63);
	if (part == PART_UNUSED)
		return 0;
	return part == PART_WHOLE ? ~0ULL : 0xffffffffULL;
}

static inline _Bool bit_test_holds(__u32 test, __u64 value)
{
	unsigned which = 0;
	for (unsigned i = 0; i < BIT_TEST_PARTS; i++)
		which |= (unsigned)((value & bit_test_mask(test, i)) != 0) << i;
	return !(test >> which & 1);
}
