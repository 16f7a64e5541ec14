/* One section of an ELF file. */
#pragma once

#include <stdint.h>

struct elf_section {
	const char *name;
	unsigned index;
	uint32_t type;
	uint64_t flags;
	/*
	 * In a relocatable file (a module), kp lays the allocated sections out one after another,
	 * and symbols, DWARF and section data all use those addresses.
	 */
	uint64_t address;
	uint64_t size;
};
