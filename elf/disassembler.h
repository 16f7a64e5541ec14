/* Capstone. Use elf/instruction.h, which makes up for what it lacks. */
#pragma once

#include "elf/machine_code.h"
#include "elf/x86_operation.h"

/* Sets the size and the text of @instruction; the size is 0 if Capstone does not know it. */
bool disassembler_decode(unsigned machine, struct bytes bytes, struct instruction *instruction,
			 GError **error);
/* For the x86 instruction that starts @code. False if Capstone does not know it. */
bool disassembler_read_operation(const struct code *code, struct x86_operation *operation);
