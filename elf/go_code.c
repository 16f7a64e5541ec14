/*
 * A Go function first checks that its frame fits the goroutine's stack. If it does not, or if the
 * scheduler wants the goroutine to yield, the function calls the runtime and starts again:
 *
 *     f:     cmp  16(%r14),%rsp
 *            jbe  grow                 A large frame has two such branches.
 *            push %rbp                 This is reached once for each call.
 *            ...
 *     grow:  mov  %rax,8(%rsp)
 *            call runtime.morestack
 *            mov  8(%rsp),%rax
 *            jmp  f
 */
#include "elf/go_code.h"

#include "elf/instruction.h"
#include "elf/x86_encoding.h"

enum {
	MAX_CHECK_INSTRUCTIONS = 12,
	/* arm64 saves and restores up to 32 registers, and an offset may need loading first. */
	MAX_RESTART_INSTRUCTIONS = 200,
	MAX_PROLOGUE_BYTES = 2048,
};

static bool decode_at(elf_file *file, uint64_t address, struct instruction *instruction)
{
	struct code code = { elf_file_header(file)->e_machine, address,
			     elf_file_bytes_at(file, address) };
	return code.bytes.size && instruction_decode(&code, 0, instruction, NULL);
}

/* The integer register that a mov, movzx or movsx loads, as a bit; 0 for other instructions. */
static uint32_t loaded_on_x86(struct bytes bytes)
{
	enum {
		REX_R = 0x04
	};
	static const uint8_t dwarf_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };
	struct x86_encoding encoding;
	if (!x86_encoding_read(bytes, true, &encoding))
		return 0;
	bool is_plain = encoding.map == X86_MAP_PLAIN;
	if (is_plain ? (encoding.opcode & 0xfe) != 0x8a && encoding.opcode != 0x63
		     : encoding.map != X86_MAP_0F || (encoding.opcode & 0xf6) != 0xb6)
		return 0;
	unsigned opcode_start = encoding.operands - (is_plain ? 1 : 2);
	uint8_t prefix = opcode_start ? bytes.data[opcode_start - 1] : 0;
	bool is_extended = (prefix & 0xf0) == 0x40 && prefix & REX_R;
	return 1U << (is_extended ? 8 + encoding.reg % 8 : dwarf_numbers[encoding.reg % 8]);
}

/* The same for ldr and its kin, and both registers of an ldp. */
static uint32_t loaded_on_arm64(struct bytes bytes)
{
	struct reader reader = reader_start(bytes, 0);
	uint32_t word = (uint32_t)reader_uint(&reader, sizeof(word));
	uint32_t first = 1U << (word & 31);
	if ((word & 0x3c000000) == 0x38000000)
		return first;
	return (word & 0x3c000000) == 0x28000000 ? first | 1U << (word >> 10 & 31) : 0;
}

/*
 * Whether the code at @address runs straight through one call and then jumps to @entry. *@kept is
 * then the registers that it loads between the two.
 */
static bool restarts(elf_file *file, uint64_t address, uint64_t entry, uint32_t *kept)
{
	bool is_arm = elf_file_header(file)->e_machine == EM_AARCH64;
	bool has_call = false;
	struct instruction instruction;
	*kept = 0;
	for (unsigned i = 0; i < MAX_RESTART_INSTRUCTIONS && decode_at(file, address, &instruction);
	     i++, address += instruction.size) {
		struct bytes bytes = elf_file_bytes_at(file, address);
		/* With a second call, the first was a panic that lies just before. */
		if (instruction.kind == INSTRUCTION_CALL && !has_call)
			has_call = true;
		else if (instruction.kind != INSTRUCTION_PLAIN)
			return has_call && instruction.kind == INSTRUCTION_JUMP &&
			       instruction.has_target && instruction.target == entry;
		else if (has_call)
			*kept |= is_arm ? loaded_on_arm64(bytes) : loaded_on_x86(bytes);
	}
	return false;
}

struct go_stack_check go_code_stack_check(elf_file *file, uint64_t entry)
{
	struct go_stack_check check = { .end = entry, .kept = UINT32_MAX };
	uint64_t address = entry;
	struct instruction instruction;
	for (unsigned i = 0; i < MAX_CHECK_INSTRUCTIONS && decode_at(file, address, &instruction);
	     i++) {
		address += instruction.size;
		/* Position-independent 32-bit code makes a call to learn its own address. */
		if (instruction.kind == INSTRUCTION_PLAIN ||
		    (instruction.kind == INSTRUCTION_CALL &&
		     elf_file_header(file)->e_machine == EM_386))
			continue;
		uint32_t kept;
		if (instruction.kind != INSTRUCTION_BRANCH || !instruction.has_target ||
		    !restarts(file, instruction.target, entry, &kept))
			break;
		check = (struct go_stack_check){ .end = address, .kept = kept };
	}
	return check;
}

/* As in `mov %eax, 0x18(%rsp)`. */
static void add_x86_store(const struct instruction *instruction, GArray *stores)
{
	const char *last = strrchr(instruction->operands, ',');
	if (!last || !g_str_has_prefix(instruction->mnemonic, "mov"))
		return;
	char *rest;
	struct go_store store = { instruction->address, g_ascii_strtoull(last + 1, &rest, 0) };
	if (g_str_equal(rest, "(%rsp)"))
		g_array_append_val(stores, store);
}

/* As in `str w0, [sp, #0x18]` and `stp x0, x1, [sp, #0x18]`. */
static void add_arm64_stores(const struct instruction *instruction, GArray *stores)
{
	static const char base[] = "[sp, #";
	const char *memory = strstr(instruction->operands, base);
	if (!memory || !g_str_has_prefix(instruction->mnemonic, "st"))
		return;
	char *rest;
	struct go_store store = { instruction->address,
				  g_ascii_strtoull(memory + strlen(base), &rest, 0) };
	if (!g_str_equal(rest, "]"))
		return;
	g_array_append_val(stores, store);
	store.offset += strchr("ws", instruction->operands[0]) ? 4 : 8;
	if (g_str_equal(instruction->mnemonic, "stp"))
		g_array_append_val(stores, store);
}

GArray *go_code_first_stores(elf_file *file, uint64_t start, uint64_t end)
{
	GArray *stores = g_array_new(FALSE, FALSE, sizeof(struct go_store));
	struct instruction instruction;
	for (uint64_t address = start;
	     address < end && address - start < MAX_PROLOGUE_BYTES &&
	     decode_at(file, address, &instruction) && instruction.kind == INSTRUCTION_PLAIN;
	     address += instruction.size) {
		if (elf_file_header(file)->e_machine == EM_AARCH64)
			add_arm64_stores(&instruction, stores);
		else
			add_x86_store(&instruction, stores);
	}
	return stores;
}

bool go_code_uses_stack_convention(const symbol_table *symbols, uint64_t entry)
{
	const struct symbol *symbol = symbol_table_at(symbols, entry);
	if (!symbol_table_find(symbols, "runtime.morestack" GO_STACK_SUFFIX))
		return true;
	if (!symbol)
		return false;
	/* In a stripped program, a second name has the suffix: see elf/go_symbols.h. */
	size_t index = symbol_table_seek(symbols, symbol->address);
	for (const struct symbol *alias;
	     (alias = symbol_table_get(symbols, index)) && alias->address == symbol->address;
	     index++)
		if (g_str_has_suffix(symbol_name(symbols, alias), GO_STACK_SUFFIX))
			return true;
	return false;
}
