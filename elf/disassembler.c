#include "elf/disassembler.h"

#include <capstone.h>
#include <elf.h>

#include "base/error.h"

#if CS_API_MAJOR >= 6
#define ARCH_ARM64 CS_ARCH_AARCH64
#else
#define ARCH_ARM64 CS_ARCH_ARM64
#endif

static struct engine {
	unsigned machine;
	cs_arch arch;
	cs_mode mode;
	bool has_detail; /* It gives operands, in Intel's order. The others give AT&T's text. */
	csh handle;
	cs_insn *decoded;
} engines[] = {
	{ EM_X86_64, CS_ARCH_X86, CS_MODE_64 },	   { EM_386, CS_ARCH_X86, CS_MODE_32 },
	{ EM_AARCH64, ARCH_ARM64, CS_MODE_ARM },   { EM_X86_64, CS_ARCH_X86, CS_MODE_64, true },
	{ EM_386, CS_ARCH_X86, CS_MODE_32, true },
};

static bool engine_start(struct engine *engine, GError **error)
{
	if (cs_open(engine->arch, engine->mode, &engine->handle) == CS_ERR_OK) {
		if (engine->has_detail)
			cs_option(engine->handle, CS_OPT_DETAIL, CS_OPT_ON);
		else if (engine->arch == CS_ARCH_X86)
			cs_option(engine->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
		engine->decoded = cs_malloc(engine->handle);
	}
	return engine->decoded ||
	       error_set(error, ERROR_UNSUPPORTED, "Capstone was built without this architecture");
}

static struct engine *engine_for(unsigned machine, bool has_detail, GError **error)
{
	for (struct engine *engine = engines; engine < engines + G_N_ELEMENTS(engines); engine++)
		if (engine->machine == machine && engine->has_detail == has_detail)
			return engine->decoded || engine_start(engine, error) ? engine : NULL;
	error_set(error, ERROR_UNSUPPORTED, "kp cannot decode the code of ELF machine %u", machine);
	return NULL;
}

bool disassembler_decode(unsigned machine, struct bytes bytes, struct instruction *instruction,
			 GError **error)
{
	struct engine *engine = engine_for(machine, false, error);
	if (!engine)
		return false;
	uint64_t address = instruction->address;
	instruction->size = 0;
	if (!cs_disasm_iter(engine->handle, &bytes.data, &bytes.size, &address, engine->decoded))
		return true;
	instruction->size = engine->decoded->size;
	g_strlcpy(instruction->mnemonic, engine->decoded->mnemonic, sizeof(instruction->mnemonic));
	g_strlcpy(instruction->operands, engine->decoded->op_str, sizeof(instruction->operands));
	return true;
}

static uint8_t number_of_register(unsigned name)
{
	static const x86_reg names[X86_REGISTERS][5] = {
		{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH },
		{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH },
		{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH },
		{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH },
		{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
		{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
		{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
		{ X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B },
		{ X86_REG_R9, X86_REG_R9D, X86_REG_R9W, X86_REG_R9B },
		{ X86_REG_R10, X86_REG_R10D, X86_REG_R10W, X86_REG_R10B },
		{ X86_REG_R11, X86_REG_R11D, X86_REG_R11W, X86_REG_R11B },
		{ X86_REG_R12, X86_REG_R12D, X86_REG_R12W, X86_REG_R12B },
		{ X86_REG_R13, X86_REG_R13D, X86_REG_R13W, X86_REG_R13B },
		{ X86_REG_R14, X86_REG_R14D, X86_REG_R14W, X86_REG_R14B },
		{ X86_REG_R15, X86_REG_R15D, X86_REG_R15W, X86_REG_R15B },
	};
	for (unsigned number = 0; name != X86_REG_INVALID && number < X86_REGISTERS; number++)
		for (size_t part = 0; part < G_N_ELEMENTS(*names); part++)
			if (names[number][part] == name)
				return (uint8_t)number;
	return X86_NO_REGISTER;
}

static enum x86_action action_of(const cs_insn *decoded)
{
	switch (decoded->id) {
	case X86_INS_MOV:
	case X86_INS_MOVABS:
		return X86_MOVE;
	case X86_INS_MOVSX:
	case X86_INS_MOVSXD:
	case X86_INS_CDQE:
		return X86_MOVE_SIGNED;
	case X86_INS_MOVZX:
		return X86_MOVE_UNSIGNED;
	case X86_INS_LEA:
		return X86_LOAD_ADDRESS;
	case X86_INS_ADD:
		return X86_ADD;
	case X86_INS_AND:
		return X86_AND;
	case X86_INS_CMP:
		return X86_COMPARE;
	case X86_INS_SUB:
		return X86_SUBTRACT;
	case X86_INS_OR:
		return X86_OR;
	case X86_INS_XOR:
		return X86_XOR;
	case X86_INS_TEST:
		return X86_TEST;
	case X86_INS_PUSH:
		return X86_PUSH;
	case X86_INS_POP:
		return X86_POP;
	case X86_INS_LEAVE:
		return X86_LEAVE;
	case X86_INS_XCHG:
		return X86_EXCHANGE;
	case X86_INS_ADC:
	case X86_INS_SBB:
		return X86_TAKE_FLAGS;
	case X86_INS_NOP:
		return X86_NOTHING;
	default:
		if (g_str_has_prefix(decoded->mnemonic, "cmov"))
			return X86_MOVE_IF;
		return g_str_has_prefix(decoded->mnemonic, "set") ? X86_TAKE_FLAGS : X86_OTHER;
	}
}

static struct x86_operand read_operand(const cs_insn *decoded, unsigned index)
{
	const cs_x86_op *given = &decoded->detail->x86.operands[index];
	struct x86_operand operand = { .reg = X86_NO_REGISTER, .index = X86_NO_REGISTER };
	if (index >= decoded->detail->x86.op_count)
		return operand;
	operand.size = given->size;
	if (given->type == X86_OP_REG) {
		operand.kind = X86_OPERAND_REGISTER;
		operand.reg = number_of_register(given->reg);
	} else if (given->type == X86_OP_IMM) {
		operand.kind = X86_OPERAND_NUMBER;
		operand.number = (uint64_t)given->imm;
	} else if (given->type == X86_OP_MEM) {
		operand.kind = X86_OPERAND_MEMORY;
		operand.reg = number_of_register(given->mem.base);
		operand.index = number_of_register(given->mem.index);
		operand.scale = (uint8_t)given->mem.scale;
		operand.number = (uint64_t)given->mem.disp;
		if (given->mem.base == X86_REG_RIP)
			operand.number += decoded->address + decoded->size;
	}
	return operand;
}

bool disassembler_read_operation(const struct code *code, struct x86_operation *operation)
{
	struct engine *engine = engine_for(code->machine, true, NULL);
	struct code rest = *code;
	cs_regs read, written;
	uint8_t read_count, written_count;
	if (!engine ||
	    !cs_disasm_iter(engine->handle, &rest.bytes.data, &rest.bytes.size, &rest.address,
			    engine->decoded) ||
	    cs_regs_access(engine->handle, engine->decoded, read, &read_count, written,
			   &written_count) != CS_ERR_OK)
		return false;
	*operation = (struct x86_operation){ .action = action_of(engine->decoded),
					     .to = read_operand(engine->decoded, 0),
					     .from = read_operand(engine->decoded, 1) };
	if (engine->decoded->id == X86_INS_CDQE) {
		operation->from = (struct x86_operand){ .kind = X86_OPERAND_REGISTER,
							.reg = X86_AX,
							.size = sizeof(uint32_t) };
		operation->to = operation->from;
		operation->to.size = sizeof(uint64_t);
	}
	for (unsigned i = 0; i < written_count; i++) {
		operation->sets_flags |= written[i] == X86_REG_EFLAGS;
		if (number_of_register(written[i]) != X86_NO_REGISTER)
			operation->written |= 1U << number_of_register(written[i]);
	}
	return true;
}
