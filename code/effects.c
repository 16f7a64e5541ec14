#include "code/effects.h"

#include <elf.h>

#include "elf/disassembler.h"

enum {
	/* By DWARF number: the registers that a callee need not restore. */
	X86_64_CALL_WRITES = 0x0f37,
	ARM64_CALL_WRITES = 0x4007ffff,
	ARM64_STACK_POINTER = 31,
};

static bool starts_with_any(const char *mnemonic, const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (**prefixes == *mnemonic && g_str_has_prefix(mnemonic, *prefixes))
			return true;
	return false;
}

#define STARTS_WITH(mnemonic, ...) starts_with_any(mnemonic, (const char *[]){ __VA_ARGS__, NULL })

/* The destination comes last. A fixed address, in code that is not relocatable, has no register. */
static bool x86_writes_memory(const struct instruction *one)
{
	const char *comma = strrchr(one->operands, ',');
	const char *last = comma ? comma + 1 + (comma[1] == ' ') : one->operands;
	return one->kind == INSTRUCTION_PLAIN &&
	       (strpbrk(last, "):") || g_ascii_isdigit(*last) || *last == '-') &&
	       (STARTS_WITH(one->mnemonic, "cmpx") ||
		!STARTS_WITH(one->mnemonic, "cmp", "test", "nop", "push", "div", "idiv", "mul",
			     "imul", "prefetch"));
}

static unsigned x86_traits(const struct instruction *one)
{
	const char *name = one->mnemonic + (one->mnemonic[0] == 'v');
	unsigned traits =
		x86_writes_memory(one) && !strstr(one->operands, "sp)") &&
				!(strstr(one->operands, "bp)") && strstr(one->operands, " -"))
			? TRAIT_STORE
			: 0;
	if (STARTS_WITH(name, "cmov", "set", "adc", "sbb", "mins", "maxs", "blend", "andnp"))
		traits |= TRAIT_SELECT;
	if (strstr(one->operands, "mm") &&
	    (STARTS_WITH(name, "movup", "movdq") || (*name == 'p' && !STARTS_WITH(name, "pxor")) ||
	     STARTS_WITH(name, "addp", "subp", "mulp", "divp") ||
	     (STARTS_WITH(name, "movap") && strchr(one->operands, '('))))
		traits |= TRAIT_PACKED;
	return traits;
}

static unsigned arm64_traits(const struct instruction *one)
{
	unsigned traits =
		STARTS_WITH(one->mnemonic, "st") && !strstr(one->operands, "[sp") ? TRAIT_STORE : 0;
	if (STARTS_WITH(one->mnemonic, "cs", "cinc", "cinv", "cneg", "ccm", "fcsel"))
		traits |= TRAIT_SELECT;
	return traits | (strchr("vq{", one->operands[0]) && one->operands[0] ? TRAIT_PACKED : 0);
}

unsigned instruction_traits(unsigned machine, const struct instruction *instruction)
{
	return machine == EM_AARCH64 ? arm64_traits(instruction) : x86_traits(instruction);
}

static const struct changes everything = { UINT64_MAX, true };

/* Capstone's lists of written registers have gaps, so only everyday instructions go by them. */
static struct changes x86_changes(const struct code *code, const struct instruction *one)
{
	static const uint8_t dwarf_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	if (one->kind == INSTRUCTION_CALL)
		return code->machine == EM_X86_64 ? (struct changes){ X86_64_CALL_WRITES, true }
						  : everything;
	struct x86_operation operation;
	if (!STARTS_WITH(one->mnemonic, "mov", "lea", "add", "sub", "and", "or", "xor", "inc",
			 "dec", "neg", "not", "sh", "sa", "ro", "set", "cmov", "cmp", "test",
			 "imul", "clt", "pxor") ||
	    STARTS_WITH(one->mnemonic, "cmpx", "leave") || strstr(one->operands, "%es:") ||
	    !disassembler_read_operation(code, &operation))
		return everything;
	struct changes changes = { .memory = x86_writes_memory(one) };
	for (unsigned i = 0; i < X86_REGISTERS; i++) {
		bool is_renumbered = code->machine == EM_X86_64 && i < sizeof(dwarf_numbers);
		if (operation.written >> i & 1)
			changes.registers |= UINT64_C(1) << (is_renumbered ? dwarf_numbers[i] : i);
	}
	return changes;
}

/* Any register that it names. */
static struct changes arm64_changes(const struct instruction *one)
{
	if (one->kind == INSTRUCTION_CALL)
		return (struct changes){ ARM64_CALL_WRITES, true };
	if (STARTS_WITH(one->mnemonic, "svc", "hvc", "smc", "brk", "hint", "pac", "aut", "."))
		return everything;
	struct changes changes = { .memory = strchr(one->operands, '[') &&
					     !STARTS_WITH(one->mnemonic, "ldr", "ldp", "ldur") };
	g_auto(GStrv) words = g_strsplit_set(one->operands, " ,[]!", 0);
	for (char **word = words; *word; word++) {
		if (g_str_has_suffix(*word, "sp"))
			changes.registers |= UINT64_C(1) << ARM64_STACK_POINTER;
		else if (g_str_equal(*word, "fp") || g_str_equal(*word, "lr"))
			return everything;
		else if ((**word == 'x' || **word == 'w') && g_ascii_isdigit((*word)[1]))
			changes.registers |= UINT64_C(1) << strtoul(*word + 1, NULL, 10) % 64;
	}
	return changes;
}

void changes_add(struct changes *changes, const struct code *code)
{
	struct instruction one;
	struct changes more = everything;
	if (instruction_decode(code, 0, &one, NULL) && one.kind != INSTRUCTION_UNKNOWN) {
		if (one.kind == INSTRUCTION_JUMP || STARTS_WITH(one.mnemonic, "nop", "endbr") ||
		    (one.kind == INSTRUCTION_BRANCH && !STARTS_WITH(one.mnemonic, "loop")))
			return;
		more = code->machine == EM_AARCH64 ? arm64_changes(&one) : x86_changes(code, &one);
	}
	changes->registers |= more.registers;
	changes->memory |= more.memory;
}

bool instruction_is_long_nop(unsigned machine, struct bytes bytes)
{
	static const uint8_t start[] = { 0x0f, 0x1f, 0x44 };
	return machine == EM_X86_64 && bytes.size >= sizeof(start) &&
	       !memcmp(bytes.data, start, sizeof(start));
}

/* Whether an operand is "-N(BASE...". */
static bool reaches_below(const char *operands, const char *base)
{
	const char *at = strstr(operands, base);
	while (at && at > operands && g_ascii_isalnum(at[-1]))
		at--;
	return at && at > operands && at[-1] == '-';
}

bool code_uses_red_zone(const struct code *function)
{
	bool calls = false;
	bool has_frame = false;
	struct instruction one;
	for (size_t at = 0; at < function->bytes.size; at += one.size) {
		if (!instruction_decode(function, at, &one, NULL) ||
		    one.kind == INSTRUCTION_UNKNOWN || reaches_below(one.operands, "(%rsp"))
			return true;
		calls |= one.kind == INSTRUCTION_CALL;
		has_frame |= g_str_has_prefix(one.operands, "%rsp, ");
	}
	/* A copy of the stack pointer, such as a frame pointer, may be used to reach below it. */
	return !function->bytes.size || (has_frame && !calls);
}
