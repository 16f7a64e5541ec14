/* Statically defined tracing markers: the notes that <sys/sdt.h> leaves in a file. */
#pragma once

#include "elf/file.h"

/* One site of a marker. Addresses are link-time ones, corrected for prelinking. */
struct sdt_note {
	const char *provider; /* The strings are borrowed from the file. */
	const char *name;
	const char *arguments; /* For sdt_operands_parse(). */
	uint64_t address;
	uint64_t semaphore; /* 0 if it has none. */
};

/* An array of struct sdt_note in file order; empty if @file has no markers. */
GArray *sdt_notes_read(elf_file *file, GError **error);
/* The same from the bytes of .note.stapsdt. @base is the address of .stapsdt.base, or 0. */
GArray *sdt_notes_parse(struct bytes section, unsigned address_size, uint64_t base, GError **error);

/*
 * The reference counter offset that makes the kernel raise the semaphore at @semaphore.
 * Fails with ERROR_UNSUPPORTED, the reason and a hint where no offset would.
 */
bool sdt_semaphore_offset(elf_file *file, uint64_t semaphore, uint64_t *offset, GError **error);
/*
 * Whether an earlier writable segment maps the same page of the file. Then the kernel alone does
 * not raise the semaphore in a new process: see events/semaphores.h.
 */
bool sdt_semaphore_is_shadowed(elf_file *file, uint64_t semaphore);
#define SDT_RELINK_HINT "Linking with -Wl,-z,separate-loadable-segments avoids this."
