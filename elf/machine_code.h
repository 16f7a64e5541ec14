/* A run of machine code, and one decoded instruction of it. */
#pragma once

#include "base/reader.h"

/* A function, or any other run of code that starts with an instruction. */
struct code {
	unsigned machine; /* EM_X86_64, EM_386 or EM_AARCH64. */
	uint64_t address;
	struct bytes bytes;
};

enum instruction_kind {
	INSTRUCTION_PLAIN,
	INSTRUCTION_CALL,
	INSTRUCTION_RETURN,
	INSTRUCTION_JUMP,
	INSTRUCTION_BRANCH,  /* A conditional jump. */
	INSTRUCTION_UNKNOWN, /* Does not decode; its size is the smallest possible. */
};

struct instruction {
	uint64_t address;
	uint64_t target; /* Of a direct call, jump or branch. */
	uint64_t memory; /* The address of a pc-relative operand on x86-64, or 0. */
	unsigned size;
	enum instruction_kind kind;
	bool has_target;
	char mnemonic[32];
	char operands[160]; /* In AT&T syntax on x86. */
};
