/* One ELF file, opened read-only. The file may be compressed whole (.xz, .gz, .zst). */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/reader.h"
#include "elf/arch.h"
#include "elf/section.h"

typedef struct elf_file elf_file;

elf_file *elf_file_open(const char *path, GError **error);
/* The compressed ELF file that @section holds. */
elf_file *elf_file_open_inner(elf_file *outer, const struct elf_section *section, GError **error);
void elf_file_free(elf_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(elf_file, elf_file_free)

const char *elf_file_path(const elf_file *file);
/* Loses nothing, as the file stays mapped. */
void elf_file_close_descriptor(elf_file *file);
Elf *elf_file_handle(const elf_file *file);
const GElf_Ehdr *elf_file_header(const elf_file *file);
const struct arch *arch_of_file(const elf_file *file, GError **error);
/* Lower-case hex; NULL if the file has none. */
const char *elf_file_build_id(const elf_file *file);
/* When the file was last written, in nanoseconds. */
uint64_t elf_file_modified(const elf_file *file);
/* Its ctime when it was opened, in nanoseconds. Unlike the other, no program can set it back. */
uint64_t elf_file_changed(const elf_file *file);
bool elf_file_has_dwarf(const elf_file *file);
/*
 * The name of the file that dwz moved common DWARF to, or NULL. Sets *@build_id, if that is not
 * NULL, to a new string with that file's.
 */
const char *elf_file_shared_link(elf_file *file, char **build_id);
bool elf_file_is_go(const elf_file *file);

unsigned elf_file_section_count(const elf_file *file);
/* Each returns NULL if there is no such section. */
const struct elf_section *elf_file_section(const elf_file *file, unsigned index);
const struct elf_section *elf_file_section_named(const elf_file *file, const char *name);
const struct elf_section *elf_file_section_at(const elf_file *file, uint64_t address);

/* Where a symbol defined in the section @index with @value lies. */
uint64_t elf_file_symbol_address(const elf_file *file, unsigned index, uint64_t value);

/* A section's contents, inflated and relocated. Empty for NULL or NOBITS. Owned by @file. */
bool elf_file_section_data(elf_file *file, const struct elf_section *section, struct bytes *data,
			   GError **error);
/* The contents from @address to the end of its section; empty if the file does not hold them. */
struct bytes elf_file_bytes_at(elf_file *file, uint64_t address);

struct bytes elf_file_image(const elf_file *file);
/* Whether @data lies in the mapped file, rather than in an inflated or relocated copy. */
bool elf_file_maps(const elf_file *file, struct bytes data);
/* The same bytes, maybe copied to @room: for a few, that is quicker than to map their pages. */
struct bytes elf_file_peek(const elf_file *file, struct bytes data, uint8_t *room);
/* Takes the pages of mapped @data out of kp's resident memory. They stay readable. */
void elf_file_release(const elf_file *file, struct bytes data);

/* Between link-time addresses and file offsets, through PT_LOAD. */
bool elf_file_address_to_offset(const elf_file *file, uint64_t address, uint64_t *offset);
bool elf_file_offset_to_address(const elf_file *file, uint64_t offset, uint64_t *address);
