/* What the kernel's probes make of single instructions. */
#include <elf.h>

#include "elf/instruction.h"
#include "elf/x86_encoding.h"

enum {
	PAD_SIZE = 4,
	EXCLUSIVE_BYTES_MOST = 128, /* From an arm64 exclusive load to its store. */
	X86_CALL = 0xe8,
	X86_CALL_SIZE = 5,
};

static const uint32_t arm64_nop = 0xd503201f;

static bool is_among(uint8_t opcode, const char *opcodes)
{
	return opcode && strchr(opcodes, opcode);
}

/* Port I/O, traps, and what halts or masks interrupts; then what each mode lacks or forbids. */
static bool x86_uprobe_refuses_byte(uint8_t opcode, bool is_64)
{
	return is_among(opcode, "\x6c\x6d\x6e\x6f\xe4\xe5\xe6\xe7\xec\xed\xee\xef"
				"\xcc\xcd\xce\xcf\xf1\xf4\xfa\xfb\x07\x17\x1f") ||
	       (is_64 && is_among(opcode, "\x06\x0e\x16\x1e\x27\x2f\x37\x3f\x60\x61\x62\x82"
					  "\x9a\xd4\xd5\xd6\xea"));
}

/* The kernel steps over one round of it, and then comes to the probe again. */
static bool x86_repeats(struct bytes bytes, const struct x86_encoding *encoding)
{
	return encoding->map == X86_MAP_PLAIN && !encoding->is_vector &&
	       is_among(encoding->opcode, "\xa4\xa5\xa6\xa7\xaa\xab\xac\xad\xae\xaf") &&
	       (memchr(bytes.data, 0xf3, encoding->operands) ||
		memchr(bytes.data, 0xf2, encoding->operands));
}

static const char *x86_uprobe_refusal(struct bytes bytes, bool is_64)
{
	struct x86_encoding encoding;
	if (!x86_encoding_read(bytes, is_64, &encoding))
		return "the file holds no whole instruction there";
	if (encoding.has_lock)
		return "the kernel puts no uprobe on an instruction with a lock prefix";
	if (encoding.has_flat_segment)
		return "the kernel puts no uprobe on an instruction with a segment or notrack prefix";

	/* It looks up a vector instruction's opcode as if that stood alone. */
	uint8_t first =
		encoding.map == X86_MAP_PLAIN || encoding.is_vector ? encoding.opcode : 0x0f;
	if (x86_uprobe_refuses_byte(first, is_64) || x86_loads_stack_segment(&encoding))
		return encoding.is_vector
			       ? "the kernel puts no uprobe on this vector instruction"
			       : "the kernel puts no uprobe on a trap, halt or I/O instruction";
	if (x86_is_mistaken_for_branch(&encoding))
		return "the kernel would take this vector instruction for a jump, and not run it";
	if (x86_repeats(bytes, &encoding))
		return "a uprobe on a repeated string instruction would fire for each repetition";

	bool is_relative = encoding.map == X86_MAP_PLAIN
				   ? (first & 0xf0) == 0x70 || is_among(first, "\xe8\xe9\xeb")
				   : first == 0x0f && encoding.map == X86_MAP_0F &&
					     (encoding.opcode & 0xf0) == 0x80;
	if (is_relative && encoding.has_operand_size)
		return "the kernel puts no uprobe on a jump or call with an operand-size prefix";
	return NULL;
}

static uint32_t word_at(struct bytes bytes, size_t offset)
{
	struct reader reader = reader_start(bytes, offset);
	return (uint32_t)reader_uint(&reader, sizeof(uint32_t));
}

/* Exceptions (svc, brk) and exclusive loads and stores, which a trap in between would undo. */
static bool arm64_cannot_step(uint32_t word)
{
	return word >> 24 == 0xd4 || (word & 0x3f800000) == 0x08000000;
}

/* retaa, braa, blraa and their like; then autiasp and the other hints of its kind. */
static bool arm64_authenticates(uint32_t word)
{
	return (word & 0xfe9ff800) == 0xd61f0800 || (word & 0xffffff9f) == 0xd503239f ||
	       (word & 0xffffffbf) == 0xd503219f;
}

/* yield, wfe, csdb and the rest: any hint but a nop, a bti, and those that sign or strip. */
static bool arm64_is_other_hint(uint32_t word)
{
	unsigned number = word >> 5 & 0x7f;
	return (word & 0xfffff01f) == arm64_nop && number &&
	       !is_among((uint8_t)number, "\x07\x08\x0a\x18\x19\x1a\x1b\x20\x22\x24\x26");
}

/* Any msr, a read of the interrupt masks, or eret. */
static bool arm64_is_system(uint32_t word)
{
	return word >> 20 == 0xd51 || (word & 0xfff8f01f) == 0xd500401f ||
	       (word & ~0x1fU) == 0xd53b4220 || word >> 16 == 0xd69f;
}

static bool arm64_loads_literal(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

/* Of a uprobe in a program that starts later, the kernel says nothing, and there are no hits. */
static const char *arm64_uprobe_refusal(uint32_t word)
{
	if (arm64_cannot_step(word))
		return "the kernel puts no uprobe on a trap or an exclusive load or store";
	if (arm64_authenticates(word))
		return "the kernel puts no uprobe on an instruction that authenticates a pointer";
	if ((word & 0x3b200c00) == 0x19000400)
		return "the kernel puts no uprobe on an instruction that copies or sets memory";
	if (arm64_is_other_hint(word) || arm64_is_system(word))
		return "the kernel puts no uprobe on this hint or system instruction";
	/* It refuses some, and runs the others elsewhere, where they load something else. */
	if (arm64_loads_literal(word))
		return "a uprobe cannot step over a load from an address relative to the instruction";
	return NULL;
}

bool instruction_is_in_exclusive(const struct code *code, size_t offset, bool is_kernel)
{
	if (code->machine != EM_AARCH64)
		return false;
	for (size_t back = PAD_SIZE; back <= MIN(offset, EXCLUSIVE_BYTES_MOST); back += PAD_SIZE) {
		uint32_t word = word_at(code->bytes, offset - back);
		/* The kernel's own check takes ldar, stlr and cas for such loads and stores too. */
		bool is_casp = (word & 0xbfa00000) == 0x08200000;
		bool is_exclusive = (word & 0x3f800000) == 0x08000000 && !is_casp;
		if (is_kernel ? (word & 0x3f000000) == 0x08000000 : is_exclusive)
			return word >> 22 & 1;
	}
	return false;
}

const char *instruction_uprobe_refusal(unsigned machine, struct bytes bytes)
{
	if (machine == EM_X86_64 || machine == EM_386)
		return x86_uprobe_refusal(bytes, machine == EM_X86_64);
	return machine == EM_AARCH64 ? arm64_uprobe_refusal(word_at(bytes, 0)) : NULL;
}

static bool x86_is_trap(const struct x86_encoding *encoding)
{
	if (encoding->map == X86_MAP_PLAIN)
		return is_among(encoding->opcode, "\xcc\xcd\xce\xf1");
	return encoding->map == X86_MAP_0F && !encoding->is_vector &&
	       is_among(encoding->opcode, "\x0b\xb9\xff");
}

bool instruction_is_trap(unsigned machine, struct bytes bytes)
{
	if (machine == EM_AARCH64)
		return word_at(bytes, 0) >> 24 == 0xd4;
	struct x86_encoding encoding;
	return (machine == EM_X86_64 || machine == EM_386) &&
	       x86_encoding_read(bytes, machine == EM_X86_64, &encoding) && x86_is_trap(&encoding);
}

static bool x86_kprobe_cannot_step(const struct x86_encoding *encoding)
{
	if (encoding->is_vector)
		return x86_is_mistaken_for_branch(encoding);
	if (encoding->map == X86_MAP_0F) /* vmcall and its neighbours */
		return encoding->opcode == 0x01 && encoding->mod == 3 && encoding->reg == 0;
	if (encoding->map != X86_MAP_PLAIN)
		return false;
	if (encoding->opcode != 0xff)
		return is_among(encoding->opcode, "\x9a\xcf\xea") ||
		       x86_loads_stack_segment(encoding);

	/* A call through a fixed address is a paravirt one, which is made direct at boot. */
	bool is_fixed = encoding->mod == 0 && encoding->rm == 5;
	bool is_near = encoding->reg == 2 || encoding->reg == 4;
	return encoding->reg == 3 || encoding->reg == 5 ||
	       (is_near && encoding->mod != 3 && !is_fixed);
}

bool instruction_stops_kprobe(unsigned machine, struct bytes bytes)
{
	if (machine == EM_AARCH64) {
		uint32_t word = word_at(bytes, 0);
		/* Unlike a uprobe, it emulates the load of a literal into a general register. */
		bool is_emulated = word >> 24 == 0x18 || word >> 24 == 0x58 || word >> 24 == 0x98;
		return !is_emulated && arm64_uprobe_refusal(word);
	}
	struct x86_encoding encoding;
	return (machine == EM_X86_64 || machine == EM_386) &&
	       x86_encoding_read(bytes, machine == EM_X86_64, &encoding) &&
	       x86_kprobe_cannot_step(&encoding);
}

size_t instruction_landing_pad(unsigned machine, struct bytes bytes)
{
	uint32_t word = word_at(bytes, 0);
	if (machine == EM_AARCH64)
		return (word & 0xffffff3f) == 0xd503241f ? PAD_SIZE : 0;
	return word == 0xfa1e0ff3 || word == 0xfb1e0ff3 ? PAD_SIZE : 0;
}

/* The length of the NOP at @offset, in any of the forms that assemblers pad with; or 0. */
static size_t x86_nop(const struct code *code, size_t offset)
{
	struct reader reader = reader_start(code->bytes, offset);
	uint8_t opcode = reader_u8(&reader);
	size_t length = 1;
	for (; opcode == 0x66 || opcode == 0x2e; length++)
		opcode = reader_u8(&reader);
	if (opcode != 0x0f || reader_u8(&reader) != 0x1f)
		return opcode == 0x90 ? length : 0;
	/* By the ModRM byte: an index, and a displacement of one byte or four. */
	uint8_t form = reader_u8(&reader);
	if (reader.failed || form & 0x3b || form >= 0xc0)
		return 0;
	return length + 2 + (form & 0x04 ? 1 : 0) + (form & 0x40 ? 1 : 0) + (form & 0x80 ? 4 : 0);
}

static size_t x86_ftrace_call(const struct code *code, size_t offset, uint64_t fentry)
{
	struct reader reader = reader_start(code->bytes, offset);
	uint8_t opcode = reader_u8(&reader);
	int64_t distance = reader_int(&reader, 4);
	if (reader.failed)
		return 0;
	/* In 32-bit code a call to the next instruction is how a program learns its address. */
	bool is_unrelocated = !distance && code->machine == EM_X86_64;
	uint64_t target = code->address + offset + X86_CALL_SIZE + (uint64_t)distance;
	return opcode == X86_CALL && (is_unrelocated || target == fentry) ? X86_CALL_SIZE : 0;
}

size_t instruction_entry_padding(const struct code *code, uint64_t fentry)
{
	size_t length = instruction_landing_pad(code->machine, code->bytes);
	if (code->machine == EM_AARCH64) {
		while (length < MAX_ENTRY_PADDING && word_at(code->bytes, length) == arm64_nop)
			length += PAD_SIZE;
		return length;
	}
	while (length < MAX_ENTRY_PADDING && x86_nop(code, length))
		length += x86_nop(code, length);
	return length + x86_ftrace_call(code, length, fentry);
}
