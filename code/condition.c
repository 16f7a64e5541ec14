#include "code/condition.h"

#include <elf.h>

#include "elf/arch.h"
#include "elf/x86_encoding.h"

/* The cases in which each part of a test is not zero. They combine as the parts do. */
enum {
	FIRST = 0xaa,
	SECOND = 0xcc,
	THIRD = 0xf0,
	ALL_CASES = 0xff,
};

enum flag {
	X86_CARRY = PART_BIT + 0,
	X86_PARITY = PART_BIT + 2,
	X86_ZERO = PART_BIT + 6,
	X86_SIGN = PART_BIT + 7,
	X86_OVERFLOW = PART_BIT + 11,
	ARM64_OVERFLOW = PART_BIT + 28,
	ARM64_CARRY = PART_BIT + 29,
	ARM64_ZERO = PART_BIT + 30,
	ARM64_NEGATIVE = PART_BIT + 31,
};

struct rule {
	unsigned taken; /* The cases. */
	unsigned parts[BIT_TEST_PARTS];
};

/* On both processors, an odd condition code is the opposite of the even one before it. */
static const struct rule x86_rules[] = {
	{ FIRST, { X86_OVERFLOW } },					    /* jo */
	{ FIRST, { X86_CARRY } },					    /* jb */
	{ FIRST, { X86_ZERO } },					    /* je */
	{ FIRST | SECOND, { X86_CARRY, X86_ZERO } },			    /* jbe */
	{ FIRST, { X86_SIGN } },					    /* js */
	{ FIRST, { X86_PARITY } },					    /* jp */
	{ FIRST ^ SECOND, { X86_SIGN, X86_OVERFLOW } },			    /* jl */
	{ (FIRST ^ SECOND) | THIRD, { X86_SIGN, X86_OVERFLOW, X86_ZERO } }, /* jle */
};

static const struct rule arm64_rules[] = {
	{ FIRST, { ARM64_ZERO } },					       /* eq */
	{ FIRST, { ARM64_CARRY } },					       /* cs */
	{ FIRST, { ARM64_NEGATIVE } },					       /* mi */
	{ FIRST, { ARM64_OVERFLOW } },					       /* vs */
	{ FIRST & ~SECOND, { ARM64_CARRY, ARM64_ZERO } },		       /* hi */
	{ ~(FIRST ^ SECOND) & ALL_CASES, { ARM64_NEGATIVE, ARM64_OVERFLOW } }, /* ge */
	{ ~((FIRST ^ SECOND) | THIRD) & ALL_CASES,
	  { ARM64_NEGATIVE, ARM64_OVERFLOW, ARM64_ZERO } }, /* gt */
};

static bool set(struct condition *condition, const char *reg, struct rule rule, bool follows_rule)
{
	condition->reg = reg;
	condition->test = (follows_rule ? ~rule.taken : rule.taken) & ALL_CASES;
	for (unsigned i = 0; i < BIT_TEST_PARTS; i++)
		condition->test |= rule.parts[i] << (i + 1) * CHAR_BIT;
	return reg;
}

static bool read_x86(struct bytes bytes, bool is_64, bool is_taken, struct condition *condition)
{
	struct x86_encoding encoding;
	if (!x86_encoding_read(bytes, is_64, &encoding) || encoding.is_vector)
		return false;
	uint8_t opcode = encoding.opcode;
	bool is_plain = encoding.map == X86_MAP_PLAIN;
	if (is_plain ? opcode >> 4 == 7 : encoding.map == X86_MAP_0F && opcode >> 4 == 8)
		return set(condition, "flags", x86_rules[opcode >> 1 & 7],
			   is_taken != (opcode & 1));
	if (!is_plain || opcode != 0xe3 || (!is_64 && encoding.has_address_size)) /* jrcxz */
		return false;
	unsigned part = is_64 && !encoding.has_address_size ? PART_WHOLE : PART_LOW_HALF;
	return set(condition, "cx", (struct rule){ FIRST, { part } }, !is_taken);
}

static bool read_arm64(uint32_t word, bool is_taken, struct condition *condition)
{
	if (word >> 24 == 0x54) /* b.cond */
		return (word >> 1 & 7) < G_N_ELEMENTS(arm64_rules) &&
		       set(condition, "pstate", arm64_rules[word >> 1 & 7], is_taken != (word & 1));
	unsigned reg = word & 31;
	if ((word & 0x7c000000) != 0x34000000 || reg == 31) /* cbz, cbnz, tbz, tbnz */
		return false;
	unsigned part = word >> 31 ? PART_WHOLE : PART_LOW_HALF;
	if (word >> 25 & 1)
		part = PART_BIT + (word >> 31 << 5 | (word >> 19 & 31));
	return set(condition, arch_register_name(&arch_arm64, reg),
		   (struct rule){ FIRST, { part } }, is_taken == (word >> 24 & 1));
}

bool condition_of_branch(unsigned machine, struct bytes bytes, bool is_taken,
			 struct condition *condition)
{
	if (machine != EM_AARCH64)
		return read_x86(bytes, machine == EM_X86_64, is_taken, condition);
	struct reader reader = reader_start(bytes, 0);
	return read_arm64((uint32_t)reader_uint(&reader, sizeof(uint32_t)), is_taken, condition);
}
