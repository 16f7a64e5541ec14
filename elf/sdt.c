#include "elf/sdt.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/error.h"
#include "elf/note.h"

#define SDT_OWNER "stapsdt"

enum {
	SDT_NOTE_TYPE = 3,
	SEMAPHORE_SIZE = 2,
};

static bool note_parse(struct bytes body, unsigned address_size, uint64_t base,
		       struct sdt_note *note)
{
	struct reader reader = reader_start(body, 0);
	note->address = reader_uint(&reader, address_size);
	uint64_t noted_base = reader_uint(&reader, address_size);
	note->semaphore = reader_uint(&reader, address_size);
	note->provider = reader_string(&reader);
	note->name = reader_string(&reader);
	note->arguments = reader_left(&reader) ? reader_string(&reader) : "";

	/* prelink moves a file's sections and leaves the notes as they were. */
	uint64_t shift = base && noted_base ? base - noted_base : 0;
	if (note->address)
		note->address += shift;
	if (note->semaphore)
		note->semaphore += shift;
	return !reader.failed;
}

GArray *sdt_notes_parse(struct bytes section, unsigned address_size, uint64_t base, GError **error)
{
	g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(struct sdt_note));
	struct reader reader = reader_start(section, 0);
	while (reader_left(&reader)) {
		size_t offset = section.size - reader_left(&reader);
		struct elf_note raw;
		bool is_whole = elf_note_next(&reader, &raw);
		if (is_whole && !elf_note_is(&raw, SDT_OWNER, SDT_NOTE_TYPE))
			continue;
		struct sdt_note note;
		if (!is_whole || !note_parse(raw.body, address_size, base, &note)) {
			error_set(error, ERROR_BAD_DATA,
				  "the SDT note at offset %zu of .note.stapsdt is damaged", offset);
			return NULL;
		}
		/* The linker leaves the notes of code that it discarded, with no address. */
		if (note.address)
			g_array_append_val(notes, note);
	}
	return g_steal_pointer(&notes);
}

GArray *sdt_notes_read(elf_file *file, GError **error)
{
	struct bytes section;
	if (!elf_file_section_data(file, elf_file_section_named(file, ".note.stapsdt"), &section,
				   error))
		return NULL;
	const struct elf_section *base = elf_file_section_named(file, ".stapsdt.base");
	unsigned address_size = elf_file_header(file)->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	GArray *notes = sdt_notes_parse(section, address_size, base ? base->address : 0, error);
	if (!notes)
		error_hint(error, "Build or install %s again.", elf_file_path(file));
	return notes;
}

static bool segment_maps_page(const GElf_Phdr *segment, uint64_t offset)
{
	uint64_t size = (uint64_t)sysconf(_SC_PAGESIZE);
	uint64_t page = offset / size;
	return segment->p_filesz && page >= segment->p_offset / size &&
	       page <= (segment->p_offset + segment->p_filesz - 1) / size;
}

/* Whether @semaphore is in a writable segment; if so, whether an earlier one maps its page too. */
static bool find_writable(elf_file *file, uint64_t semaphore, uint64_t offset, bool *is_shadowed)
{
	*is_shadowed = false;
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(elf_file_handle(file), i, &segment); i++) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
			continue;
		if (semaphore - segment.p_vaddr < segment.p_filesz)
			return true;
		*is_shadowed |= segment_maps_page(&segment, offset);
	}
	return false;
}

bool sdt_semaphore_is_shadowed(elf_file *file, uint64_t semaphore)
{
	uint64_t offset;
	bool is_shadowed;
	return semaphore && elf_file_address_to_offset(file, semaphore, &offset) &&
	       find_writable(file, semaphore, offset, &is_shadowed) && is_shadowed;
}

bool sdt_semaphore_offset(elf_file *file, uint64_t semaphore, uint64_t *offset, GError **error)
{
	if (!elf_file_address_to_offset(file, semaphore, offset) || *offset % SEMAPHORE_SIZE) {
		error_set(error, ERROR_UNSUPPORTED,
			  "the kernel cannot raise the semaphore at 0x%" PRIx64
			  ": it is not at an even offset in the file",
			  semaphore);
		return error_hint(error, "Define it as an unsigned short in the section .probes.");
	}

	bool is_shadowed;
	if (find_writable(file, semaphore, *offset, &is_shadowed))
		return true;
	error_set(error, ERROR_UNSUPPORTED,
		  "the kernel cannot raise the semaphore at 0x%" PRIx64 ": it is read-only",
		  semaphore);
	return error_hint(error, "Define it without const, in the section .probes.");
}
