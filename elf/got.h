/* A program's global offset table, and the PLT stubs that jump through it. */
#pragma once

#include "elf/file.h"

/* What a slot leads to once the file is loaded. */
struct got_slot {
	uint64_t address; /* 0 if that lies in another file. */
	const char *name; /* NULL unless the loader looks it up by name. Belongs to the file. */
};

typedef struct got got;

got *got_read(elf_file *file);
void got_free(got *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(got, got_free)

/* Empty if there is no slot at @address. */
struct got_slot got_slot_at(const got *table, uint64_t address);
/* The slot of the x86-64 or arm64 stub at @address; empty if there is none. */
struct got_slot got_slot_of_stub(const got *table, uint64_t address);
