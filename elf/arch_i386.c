#include "elf/arch_table.h"

/* A 64-bit kernel knows a 32-bit program's registers by the same names. */
static const char *const registers[] = { "ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "ip" };

static struct relocation_kind relocation(unsigned type)
{
	switch (type) {
	case R_386_32:
		return (struct relocation_kind){ 4, false };
	case R_386_PC32:
	case R_386_PLT32:
		return (struct relocation_kind){ 4, true };
	default:
		return (struct relocation_kind){ 0 };
	}
}

const struct arch arch_i386 = {
	.name = "i686",
	.machine = EM_386,
	.address_size = 4,
	.registers = registers,
	.register_count = G_N_ELEMENTS(registers),
	.stack_pointer = 4,
	.instruction_pointer = 8,
	.other_registers = "an x87 or SSE register",
	.stack_arguments_offset = 4,
	.result_registers = { 0, 2 },
	.relocation = relocation,
	.slot_relocation = R_386_GLOB_DAT,
};
