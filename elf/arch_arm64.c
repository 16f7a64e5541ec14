#include "elf/arch_table.h"

static const char *const registers[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",  "x10",
	"x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
	"x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  "pc",
};

static const unsigned argument_registers[] = { 0, 1, 2, 3, 4, 5, 6, 7 };

static struct relocation_kind relocation(unsigned type)
{
	switch (type) {
	case R_AARCH64_ABS64:
		return (struct relocation_kind){ 8, false };
	case R_AARCH64_ABS32:
		return (struct relocation_kind){ 4, false };
	case R_AARCH64_PREL64:
		return (struct relocation_kind){ 8, true };
	case R_AARCH64_PREL32:
		return (struct relocation_kind){ 4, true };
	default:
		return (struct relocation_kind){ 0 };
	}
}

const struct arch arch_arm64 = {
	.name = "aarch64",
	.machine = EM_AARCH64,
	.address_size = 8,
	.registers = registers,
	.register_count = G_N_ELEMENTS(registers),
	.stack_pointer = 31,
	.instruction_pointer = 32,
	.other_registers = "a floating-point register",
	.argument_registers = argument_registers,
	.argument_register_count = G_N_ELEMENTS(argument_registers),
	.float_register_count = 8,
	.result_registers = { 0, 1 },
	.relocation = relocation,
	.slot_relocation = R_AARCH64_GLOB_DAT,
};
