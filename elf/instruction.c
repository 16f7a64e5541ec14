#include "elf/instruction.h"

#include <elf.h>
#include <inttypes.h>

#include "base/error.h"
#include "elf/disassembler.h"
#include "elf/x86_encoding.h"

enum {
	ARM64_SIZE = 4
};

static void set_target(struct instruction *instruction, enum instruction_kind kind, uint64_t target)
{
	instruction->kind = kind;
	instruction->target = target;
	instruction->has_target = true;
}

/* For an instruction that Capstone cannot name. */
static void show_bytes(struct instruction *instruction, struct bytes bytes)
{
	g_strlcpy(instruction->mnemonic, ".byte", sizeof(instruction->mnemonic));
	size_t used = 0;
	for (unsigned i = 0; i < instruction->size; i++)
		used += (size_t)g_snprintf(instruction->operands + used,
					   sizeof(instruction->operands) - used, "%s0x%02x",
					   i ? "," : "", bytes.data[i]);
}

static enum instruction_kind x86_relative_kind(const struct x86_encoding *encoding)
{
	uint8_t opcode = encoding->opcode;
	if (encoding->map == X86_MAP_0F)
		return (opcode & 0xf0) == 0x80 ? INSTRUCTION_BRANCH : INSTRUCTION_PLAIN;
	if ((opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0)
		return INSTRUCTION_BRANCH;
	if (opcode == 0xe8)
		return INSTRUCTION_CALL;
	return opcode == 0xe9 || opcode == 0xeb ? INSTRUCTION_JUMP : INSTRUCTION_PLAIN;
}

static void x86_classify(struct instruction *instruction, struct bytes bytes, bool is_64,
			 const struct x86_encoding *encoding)
{
	uint64_t next = instruction->address + instruction->size;
	struct reader operands = reader_start(bytes, encoding->operands);
	if (is_64 && strstr(instruction->operands, "(%rip)")) {
		reader_skip(&operands, 1);
		instruction->memory = next + (uint64_t)reader_int(&operands, 4);
	}
	if (encoding->is_vector || encoding->map > X86_MAP_0F)
		return;

	enum instruction_kind kind = x86_relative_kind(encoding);
	if (kind != INSTRUCTION_PLAIN) {
		int64_t distance = reader_int(&operands, instruction->size - encoding->operands);
		uint64_t target = next + (uint64_t)distance;
		set_target(instruction, kind, is_64 ? target : (uint32_t)target);
	} else if (encoding->map != X86_MAP_PLAIN) {
		return;
	} else if (encoding->opcode == 0xc2 || encoding->opcode == 0xc3) {
		instruction->kind = INSTRUCTION_RETURN;
	} else if (encoding->opcode == 0xff && encoding->reg >= 2 && encoding->reg <= 5) {
		instruction->kind = encoding->reg <= 3 ? INSTRUCTION_CALL : INSTRUCTION_JUMP;
	}
}

static void x86_complete(struct instruction *instruction, struct bytes bytes, bool is_64)
{
	struct x86_encoding encoding;
	if (!x86_encoding_read(bytes, is_64, &encoding)) {
		instruction->size = 0;
	} else {
		unsigned length = x86_extension_length(bytes, is_64, &encoding);
		if (length && length != instruction->size) {
			instruction->size = length;
			show_bytes(instruction, bytes);
		}
	}
	if (instruction->size) {
		x86_classify(instruction, bytes, is_64, &encoding);
		return;
	}
	instruction->size = 1;
	instruction->kind = INSTRUCTION_UNKNOWN;
	show_bytes(instruction, bytes);
}

/* The target of a branch whose distance, in instructions, is @width bits from bit @shift. */
static uint64_t arm64_target(uint64_t address, uint32_t word, unsigned shift, unsigned width)
{
	uint64_t sign = UINT64_C(1) << (width - 1);
	uint64_t field = word >> shift & (sign * 2 - 1);
	return address + ((field ^ sign) - sign) * ARM64_SIZE;
}

static void arm64_classify(struct instruction *instruction, uint32_t word)
{
	uint64_t address = instruction->address;
	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		set_target(instruction, word >> 31 ? INSTRUCTION_CALL : INSTRUCTION_JUMP,
			   arm64_target(address, word, 0, 26));
	} else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
		set_target(instruction, INSTRUCTION_BRANCH, arm64_target(address, word, 5, 19));
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		set_target(instruction, INSTRUCTION_BRANCH, arm64_target(address, word, 5, 14));
	} else if ((word & 0xfe9f0000) == 0xd61f0000) { /* br, blr, ret, and their signed forms */
		static const enum instruction_kind kinds[] = { INSTRUCTION_JUMP, INSTRUCTION_CALL,
							       INSTRUCTION_RETURN,
							       INSTRUCTION_PLAIN };
		instruction->kind = kinds[word >> 21 & 3];
	}
}

static void arm64_complete(struct instruction *instruction, struct bytes bytes)
{
	if (!instruction->size) {
		instruction->size = (unsigned)MIN(bytes.size, ARM64_SIZE);
		show_bytes(instruction, bytes);
	}
	struct reader reader = reader_start(bytes, 0);
	arm64_classify(instruction, (uint32_t)reader_uint(&reader, ARM64_SIZE));
	if (reader.failed)
		instruction->kind = INSTRUCTION_UNKNOWN;
}

bool instruction_decode(const struct code *code, size_t offset, struct instruction *instruction,
			GError **error)
{
	*instruction = (struct instruction){ .address = code->address + offset };
	if (offset >= code->bytes.size)
		return error_set(error, ERROR_BAD_DATA, "the file holds no code at 0x%" PRIx64,
				 instruction->address);
	struct bytes bytes = { code->bytes.data + offset, code->bytes.size - offset };
	if (!disassembler_decode(code->machine, bytes, instruction, error))
		return false;
	if (code->machine == EM_AARCH64)
		arm64_complete(instruction, bytes);
	else
		x86_complete(instruction, bytes, code->machine == EM_X86_64);
	return true;
}

GArray *instruction_decode_all(const struct code *code, GError **error)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct instruction));
	struct instruction instruction;
	for (size_t offset = 0; offset < code->bytes.size; offset += instruction.size) {
		if (!instruction_decode(code, offset, &instruction, error))
			return NULL;
		g_array_append_val(all, instruction);
	}
	return g_steal_pointer(&all);
}

bool instruction_boundary(const struct code *code, size_t offset, struct boundary *boundary,
			  GError **error)
{
	*boundary = (struct boundary){ BOUNDARY_YES, offset, offset };
	if (code->machine == EM_AARCH64) {
		size_t before = offset - offset % ARM64_SIZE;
		if (before != offset)
			*boundary = (struct boundary){ BOUNDARY_NO, before, before + ARM64_SIZE };
		return true;
	}

	struct instruction instruction;
	for (size_t at = 0; at < offset; at += instruction.size) {
		bool failed =
			at < code->bytes.size && !instruction_decode(code, at, &instruction, error);
		if (failed || at >= code->bytes.size || instruction.kind == INSTRUCTION_UNKNOWN) {
			*boundary = (struct boundary){ BOUNDARY_UNKNOWN, at, at };
			return !failed;
		}
		if (at + instruction.size > offset)
			*boundary = (struct boundary){ BOUNDARY_NO, at, at + instruction.size };
	}
	return true;
}

bool instruction_decode_around(const struct code *code, uint64_t address,
			       struct instruction *instruction)
{
	struct boundary boundary;
	return address - code->address < code->bytes.size &&
	       instruction_boundary(code, address - code->address, &boundary, NULL) &&
	       boundary.verdict != BOUNDARY_UNKNOWN &&
	       instruction_decode(code, boundary.before, instruction, NULL);
}

uint64_t instruction_arm64_target(uint64_t address, uint32_t word)
{
	struct instruction instruction = { .address = address };
	arm64_classify(&instruction, word);
	return instruction.target;
}

bool instruction_leaves(const struct code *code, const struct instruction *instruction)
{
	if (instruction->kind != INSTRUCTION_JUMP && instruction->kind != INSTRUCTION_BRANCH)
		return instruction->kind == INSTRUCTION_RETURN;
	return !instruction->has_target || instruction->target - code->address >= code->bytes.size;
}
