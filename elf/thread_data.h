/* How a program or a library finds its own thread-local data. */
#pragma once

#include "elf/file.h"

enum thread_data_way {
	THREAD_DATA_UNKNOWN,
	THREAD_DATA_FIXED,  /* It starts `offset` bytes from the thread pointer. */
	THREAD_DATA_SLOT,   /* The same, plus what the loader has put into the word at `slot`. */
	THREAD_DATA_MODULE, /* The word at `slot` is an index into glibc's table for the thread. */
};

struct thread_data {
	enum thread_data_way way;
	uint64_t offset, slot;
};

struct thread_data thread_data_of(const elf_file *file);
/* The offset in that data of the variable @name, if @file has a symbol for it. */
bool thread_data_find(const elf_file *file, const char *name, uint64_t *offset);
/* The same for the only static one in a source file called @source, or for NULL the global one. */
bool thread_data_find_in(const elf_file *file, const char *source, const char *name,
			 uint64_t *offset);
