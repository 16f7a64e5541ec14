/* The fields of an x86 instruction, as far as they can be read without a table of opcodes. */
#pragma once

#include "base/reader.h"

enum {
	X86_LENGTH_MOST = 15
};

enum x86_map {
	X86_MAP_PLAIN,
	X86_MAP_0F,
	X86_MAP_0F38,
	X86_MAP_0F3A,
};

struct x86_encoding {
	bool is_vector; /* VEX or EVEX. */
	bool has_lock;
	bool has_flat_segment; /* ES, CS, SS or DS. */
	bool has_operand_size;
	bool has_address_size;
	unsigned map; /* An x86_map; EVEX has more. */
	uint8_t opcode;
	unsigned operands; /* The offset of what follows the opcode. */
	/* The fields of that byte, which mean something only if the opcode takes a ModRM. */
	unsigned mod, reg, rm;
};

/* False if @bytes ends first. */
bool x86_encoding_read(struct bytes bytes, bool is_64, struct x86_encoding *encoding);

/*
 * The length of an instruction in one of the regular spaces where extensions are added (AVX,
 * AVX-512, AMX, MPX, CET and later), which Capstone 4 lacks or misreads. 0 for any other.
 */
unsigned x86_extension_length(struct bytes bytes, bool is_64, const struct x86_encoding *encoding);

/* Whether it loads SS, which holds back the trap that ends a single step. */
bool x86_loads_stack_segment(const struct x86_encoding *encoding);
/*
 * Whether it is a vector instruction with the opcode byte of a jump, call, return or nop.
 * Linux looks at that byte alone, and would emulate the wrong instruction.
 */
bool x86_is_mistaken_for_branch(const struct x86_encoding *encoding);
