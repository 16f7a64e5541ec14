/* What an x86 instruction does to the general registers, as far as addresses are made with it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The registers are numbered as instructions encode them, whatever part of one is named. */
enum {
	X86_AX = 0,
	X86_CX = 1,
	X86_DX = 2,
	X86_SP = 4,
	X86_BP = 5,
	X86_REGISTERS = 16,
	X86_NO_REGISTER = 0xff,
};

enum x86_action {
	X86_OTHER,
	X86_MOVE,
	X86_MOVE_SIGNED,
	X86_MOVE_UNSIGNED,
	X86_LOAD_ADDRESS,
	X86_ADD,
	X86_AND,
	X86_COMPARE,
	X86_SUBTRACT,
	X86_OR,
	X86_XOR,
	X86_TEST,
	X86_PUSH,
	X86_POP,
	X86_LEAVE,
	X86_EXCHANGE,
	X86_MOVE_IF,
	X86_TAKE_FLAGS, /* setcc, adc and sbb. */
	X86_NOTHING,
};

enum x86_operand_kind {
	X86_OPERAND_NONE,
	X86_OPERAND_REGISTER,
	X86_OPERAND_NUMBER,
	X86_OPERAND_MEMORY, /* At reg + index * scale + number. %rip is part of the number. */
};

struct x86_operand {
	enum x86_operand_kind kind;
	uint8_t reg, index, scale;
	uint8_t size; /* In bytes. */
	uint64_t number;
};

struct x86_operation {
	enum x86_action action;
	struct x86_operand to, from; /* An instruction with one operand has it in `to`. */
	uint16_t written;	     /* A bit for each register that it changes. */
	bool sets_flags;
};
