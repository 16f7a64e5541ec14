#include "elf/arch_table.h"

static const char *const registers[] = {
	"ax", "dx",  "cx",  "bx",  "si",  "di",	 "bp",	"sp", "r8",
	"r9", "r10", "r11", "r12", "r13", "r14", "r15", "ip",
};

static const unsigned argument_registers[] = { 5, 4, 1, 2, 8, 9 };

static struct relocation_kind relocation(unsigned type)
{
	switch (type) {
	case R_X86_64_64:
		return (struct relocation_kind){ 8, false };
	case R_X86_64_32:
	case R_X86_64_32S:
		return (struct relocation_kind){ 4, false };
	case R_X86_64_PC64:
		return (struct relocation_kind){ 8, true };
	case R_X86_64_PC32:
	case R_X86_64_PLT32:
		return (struct relocation_kind){ 4, true };
	default:
		return (struct relocation_kind){ 0 };
	}
}

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.machine = EM_X86_64,
	.address_size = 8,
	.registers = registers,
	.register_count = G_N_ELEMENTS(registers),
	.stack_pointer = 7,
	.instruction_pointer = 16,
	.other_registers = "an SSE or x87 register",
	.argument_registers = argument_registers,
	.argument_register_count = G_N_ELEMENTS(argument_registers),
	.float_register_count = 8,
	.stack_arguments_offset = 8,
	.result_registers = { 0, 1 },
	.relocation = relocation,
	.slot_relocation = R_X86_64_GLOB_DAT,
};
