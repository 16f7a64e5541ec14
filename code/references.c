#include "code/references.h"

enum {
	WORD_BYTES = 4, /* An arm64 instruction, and the distance in a long x86 jump. */
	PAGE_BITS = 12,
};

static uint32_t word_at(struct bytes bytes, size_t offset)
{
	uint32_t word;
	memcpy(&word, bytes.data + offset, sizeof(word));
	return GUINT32_FROM_LE(word);
}

static bool is_within(struct address_span span, uint64_t address)
{
	return address - span.start < span.size;
}

/* An x86 jump ends in its distance, of one byte or four. Gives 0 for any other bytes. */
static uint64_t x86_target(const struct code *code, size_t at)
{
	const uint8_t *bytes = code->bytes.data + at;
	if (bytes[0] == 0xeb || bytes[0] >> 4 == 7 || (bytes[0] & 0xfc) == 0xe0)
		return code->address + at + 2 + (uint64_t)(int8_t)bytes[1];
	size_t head = bytes[0] == 0x0f && bytes[1] >> 4 == 8 ? 2 : (bytes[0] & 0xfe) == 0xe8;
	size_t end = at + head + WORD_BYTES;
	return head && end <= code->bytes.size
		       ? code->address + end + (uint64_t)(int32_t)word_at(code->bytes, at + head)
		       : 0;
}

void references_find_jumps(const struct code *code, struct address_span targets, GArray *found)
{
	bool is_arm64 = code->machine == EM_AARCH64;
	size_t least = is_arm64 ? WORD_BYTES : 2;
	for (size_t at = 0; at + least <= code->bytes.size; at += is_arm64 ? WORD_BYTES : 1) {
		uint64_t address = code->address + at;
		if (is_within(targets,
			      is_arm64 ? instruction_arm64_target(address, word_at(code->bytes, at))
				       : x86_target(code, at)))
			g_array_append_val(found, address);
	}
}

static struct code code_of(elf_file *file, const struct elf_section *section)
{
	struct code code = { elf_file_header(file)->e_machine, section->address };
	if (section->flags & SHF_ALLOC && section->type != SHT_NOBITS)
		elf_file_section_data(file, section, &code.bytes, NULL);
	return code;
}

GArray *references_list_jumps(elf_file *file, uint64_t target)
{
	GArray *found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	for (unsigned i = 0; i < elf_file_section_count(file); i++) {
		const struct elf_section *section = elf_file_section(file, i);
		if (!section || !(section->flags & SHF_EXECINSTR))
			continue;
		struct code code = code_of(file, section);
		references_find_jumps(&code, (struct address_span){ target, 1 }, found);
	}
	return found;
}

/* x86-64 makes a pointer from its distance, or in a program at a fixed address from a number. */
static bool x86_may_point_to(const struct code *code, uint64_t target, bool is_fixed)
{
	for (size_t at = 1; at + WORD_BYTES <= code->bytes.size; at++) {
		uint32_t word = word_at(code->bytes, at);
		bool is_from_rip = (code->bytes.data[at - 1] & 0xc7) == 0x05;
		if ((is_fixed && word == target) ||
		    (is_from_rip && word == (uint32_t)(target - code->address - at - WORD_BYTES)))
			return true;
	}
	return false;
}

/* arm64 has `adr`, or `adrp` for the page and then an `add` of the rest. */
static bool arm64_may_point_to(const struct code *code, uint64_t target)
{
	uint32_t holds_page = 0; /* A bit for each register. */
	for (size_t at = 0; at + WORD_BYTES <= code->bytes.size; at += WORD_BYTES) {
		uint32_t word = word_at(code->bytes, at);
		uint64_t address = code->address + at;
		int64_t distance = (int64_t)((int32_t)(word << 8) >> 13) * 4 + (word >> 29 & 3);
		if ((word & 0x9f000000) == 0x10000000 && address + (uint64_t)distance == target)
			return true;
		if ((word & 0x9f000000) == 0x90000000 &&
		    (address >> PAGE_BITS) + (uint64_t)distance == target >> PAGE_BITS)
			holds_page |= 1U << (word & 31);
		if (word >> 22 == 0x244 && (word >> 10 & 0xfff) == (target & 0xfff) &&
		    holds_page >> (word >> 5 & 31) & 1)
			return true;
	}
	return false;
}

/* Relocations and the table of exported symbols hold the address as it is, like other data. */
static bool data_may_point_to(const struct code *data, uint64_t target, bool is_fixed)
{
	uint64_t word = GUINT64_TO_LE(target);
	/* A pointer in a packed struct has a relocation, unless the program's address is fixed. */
	size_t step = is_fixed ? 1 : sizeof(word);
	for (size_t at = -data->address % step;
	     data->bytes.data && at + sizeof(word) <= data->bytes.size; at += step)
		if (!memcmp(data->bytes.data + at, &word, sizeof(word)))
			return true;
	return false;
}

static bool section_may_point_to(elf_file *file, const struct elf_section *section, uint64_t target)
{
	struct code code = code_of(file, section);
	bool is_fixed = elf_file_header(file)->e_type == ET_EXEC;
	if (!(section->flags & SHF_EXECINSTR))
		return data_may_point_to(&code, target, is_fixed);
	return code.machine == EM_AARCH64 ? arm64_may_point_to(&code, target)
					  : x86_may_point_to(&code, target, is_fixed);
}

bool references_may_point_to(elf_file *file, uint64_t target)
{
	/* 32-bit code adds to the address of its GOT, which would take following its registers. */
	if (elf_file_header(file)->e_machine == EM_386)
		return true;
	for (unsigned i = 0; i < elf_file_section_count(file); i++)
		if (elf_file_section(file, i) &&
		    section_may_point_to(file, elf_file_section(file, i), target))
			return true;
	return false;
}

uint64_t references_read_jump(const struct code *code)
{
	if (code->machine != EM_AARCH64)
		return code->bytes.size >= 2 && (code->bytes.data[0] | 2) == 0xeb
			       ? x86_target(code, 0)
			       : 0;
	uint32_t word = code->bytes.size >= WORD_BYTES ? word_at(code->bytes, 0) : 0;
	return word >> 26 == 5 ? instruction_arm64_target(code->address, word) : 0;
}
