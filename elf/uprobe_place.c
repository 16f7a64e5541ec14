#include "elf/uprobe_place.h"

#include "elf/instruction.h"

const char *uprobe_place_refusal(elf_file *file, const symbol_table *symbols, uint64_t address)
{
	unsigned machine = elf_file_header(file)->e_machine;
	struct bytes bytes = elf_file_bytes_at(file, address);
	const char *reason = bytes.size ? instruction_uprobe_refusal(machine, bytes) : NULL;
	if (reason || machine != EM_AARCH64)
		return reason;
	const struct symbol *symbol = symbols ? symbol_table_at(symbols, address) : NULL;
	const struct elf_section *section = elf_file_section_at(file, address);
	uint64_t start = symbol ? symbol->address : section ? section->address : address;
	struct code code = { machine, start, elf_file_bytes_at(file, start) };
	return instruction_is_in_exclusive(&code, address - start, false)
		       ? "a probe between an exclusive load and its store would make the program loop forever"
		       : NULL;
}

char *uprobe_place_fault(elf_file *file, const symbol_table *symbols, uint64_t offset,
			 bool is_return)
{
	uint64_t address = 0;
	bool is_loaded = elf_file_offset_to_address(file, offset, &address);
	const struct elf_section *section = is_loaded ? elf_file_section_at(file, address) : NULL;
	if (!is_loaded || (section && !(section->flags & SHF_EXECINSTR)))
		return g_strdup("is not in the code");

	const struct symbol *symbol = symbol_table_at(symbols, address);
	if (!symbol || !symbol->size)
		return NULL;
	struct code code = { .machine = elf_file_header(file)->e_machine,
			     .address = symbol->address,
			     .bytes = elf_file_bytes_at(file, symbol->address) };
	size_t distance = address - symbol->address;
	struct boundary boundary;
	if (distance < code.bytes.size && instruction_boundary(&code, distance, &boundary, NULL) &&
	    boundary.verdict == BOUNDARY_NO)
		return g_strconcat("is inside an instruction of ", symbol_name(symbols, symbol),
				   NULL);
	if (instruction_is_in_exclusive(&code, distance, false))
		return g_strconcat("is between an exclusive load and its store in ",
				   symbol_name(symbols, symbol), NULL);
	/* There the kernel would take a local variable for the return address, and replace it. */
	if (is_return && distance > instruction_entry_padding(&code, 0))
		return g_strconcat("is past the entry of ", symbol_name(symbols, symbol), NULL);
	return NULL;
}
