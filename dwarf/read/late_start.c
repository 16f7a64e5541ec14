#include "dwarf/read/late_start.h"

#include "elf/instruction.h"
#include "elf/symbols.h"

uint64_t late_start_skip(elf_file *code, uint64_t address)
{
	if (!code || elf_file_header(code)->e_machine != EM_AARCH64)
		return address;
	struct code bytes = { EM_AARCH64, address, elf_file_bytes_at(code, address) };
	return address + instruction_entry_padding(&bytes, 0);
}

uint64_t late_start_undo(const struct unit_set *set, uint64_t address)
{
	const struct symbol *symbol = set->symbols ? symbol_table_at(set->symbols, address) : NULL;
	if (!symbol || symbol->kind != SYMBOL_FUNCTION ||
	    address - symbol->address >= symbol->size ||
	    address - symbol->address > MAX_ENTRY_PADDING)
		return address;
	return address <= late_start_skip(set->code, symbol->address) ? symbol->address : address;
}
