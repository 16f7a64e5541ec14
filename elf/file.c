#include "elf/file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "elf/inflate.h"
#include "elf/relocations.h"

enum {
	LAYOUT_START = 0x10000,
	LAYOUT_ALIGNMENT = 4096,
	COMPRESS_ZSTD = 2
};

struct section {
	struct elf_section public;
	uint64_t offset;
	unsigned relocations; /* The section that relocates this one, or 0. */
	GBytes *copy;
};

struct elf_file {
	char *path;
	int descriptor;
	GBytes *inflated;
	size_t inflate_allowance;
	uint64_t modified;
	uint64_t changed;
	Elf *elf;
	struct bytes image;
	GElf_Ehdr header;
	char *build_id;
	struct section *sections;
	unsigned section_count;
};

static bool unpack_image(elf_file *file, GError **error)
{
	enum compression compression = compression_of_file(file->image);
	if (compression != COMPRESSION_NONE) {
		g_autoptr(GError) cause = NULL;
		file->inflated = inflate_bytes(compression, file->image, 0,
					       &file->inflate_allowance, &cause);
		if (!file->inflated)
			return error_set(error, cause->code, "cannot read %s: %s", file->path,
					 cause->message);
		elf_end(file->elf);
		file->image.data = g_bytes_get_data(file->inflated, &file->image.size);
		file->elf = elf_memory((char *)file->image.data, file->image.size);
	}
	if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header))
		return error_set(error, ERROR_BAD_DATA, "%s is not an ELF file", file->path);
	return true;
}

static bool open_image(elf_file *file, GError **error)
{
	struct stat status;
	file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->descriptor < 0 || fstat(file->descriptor, &status))
		return error_set_errno(error, errno, "cannot open %s", file->path);
	if (!S_ISREG(status.st_mode))
		return error_set(error, ERROR_BAD_DATA, "%s is not a regular file", file->path);

	file->inflate_allowance = inflate_allowance((size_t)status.st_size);
	file->modified =
		(uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
	file->changed =
		(uint64_t)status.st_ctim.tv_sec * 1000000000 + (uint64_t)status.st_ctim.tv_nsec;

	elf_version(EV_CURRENT);
	/* Writable, since the kernel puts active uprobes' traps into a read-only private mapping.
	 */
	file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
	file->image.data = (const uint8_t *)elf_rawfile(file->elf, &file->image.size);
	return unpack_image(file, error);
}

/* Code comes first, so that a stripped module and its debug file agree on where it is. */
static void lay_out_sections(elf_file *file)
{
	uint64_t next = LAYOUT_START;
	const uint64_t passes[] = { SHF_ALLOC | SHF_EXECINSTR, SHF_ALLOC };
	for (unsigned i = 0; i < file->section_count; i++)
		file->sections[i].public.address = 0;
	for (size_t pass = 0; pass < G_N_ELEMENTS(passes); pass++) {
		for (unsigned i = 0; i < file->section_count; i++) {
			struct elf_section *section = &file->sections[i].public;
			if ((section->flags & (SHF_ALLOC | SHF_EXECINSTR)) != passes[pass])
				continue;
			section->address = next;
			next = ((next + section->size) | (LAYOUT_ALIGNMENT - 1)) + 1;
		}
	}
}

static bool read_sections(elf_file *file, GError **error)
{
	size_t count = 0;
	size_t names = 0;
	if (elf_getshdrnum(file->elf, &count) || (file->header.e_shoff && !count) ||
	    elf_getshdrstrndx(file->elf, &names))
		return error_set(error, ERROR_BAD_DATA,
				 "%s is cut short or damaged: its section table cannot be read",
				 file->path);
	file->sections = g_new0(struct section, count);
	file->section_count = (unsigned)count;
	for (unsigned i = 0; i < count; i++) {
		GElf_Shdr header = { 0 };
		gelf_getshdr(elf_getscn(file->elf, i), &header);
		const char *name = elf_strptr(file->elf, names, header.sh_name);
		file->sections[i].offset = header.sh_offset;
		file->sections[i].public = (struct elf_section){ name ? name : "", i,
								 header.sh_type,   header.sh_flags,
								 header.sh_addr,   header.sh_size };
		if (file->header.e_type == ET_REL && header.sh_info < count &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
			file->sections[header.sh_info].relocations = i;
	}
	if (file->header.e_type == ET_REL)
		lay_out_sections(file);
	return true;
}

static char *hex_of(struct bytes bytes)
{
	GString *text = g_string_new(NULL);
	for (size_t i = 0; i < bytes.size; i++)
		g_string_append_printf(text, "%02x", bytes.data[i]);
	return g_string_free(text, FALSE);
}

static struct reader read_named(elf_file *file, const char *section)
{
	struct bytes data = { 0 };
	if (file->sections)
		elf_file_section_data(file, elf_file_section_named(file, section), &data, NULL);
	return reader_start(data, 0);
}

/* DWARF 5's .debug_sup, which both a supplementary file and its users have. */
struct supplement {
	bool is_this_file;
	const char *name;
	struct bytes checksum;
};

static bool read_supplement(elf_file *file, struct supplement *supplement)
{
	struct reader reader = read_named(file, ".debug_sup");
	reader_skip(&reader, 2); /* The version. */
	supplement->is_this_file = reader_u8(&reader);
	supplement->name = reader_string(&reader);
	supplement->checksum = reader_bytes(&reader, reader_uleb(&reader));
	return !reader.failed;
}

const char *elf_file_shared_link(elf_file *file, char **build_id)
{
	struct supplement link;
	if (!read_supplement(file, &link) || link.is_this_file) {
		struct reader reader = read_named(file, ".gnu_debugaltlink");
		link.name = reader_string(&reader);
		link.checksum = reader_bytes(&reader, reader_left(&reader));
	}
	if (!link.name || !*link.name)
		return NULL;
	if (build_id)
		*build_id = hex_of(link.checksum);
	return link.name;
}

static char *read_build_id(elf_file *file)
{
	const void *id = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
	if (size > 0)
		return hex_of((struct bytes){ id, (size_t)size });
	/* A supplementary file has a checksum for the same purpose. */
	struct supplement own;
	return read_supplement(file, &own) && own.is_this_file ? hex_of(own.checksum) : NULL;
}

elf_file *elf_file_open(const char *path, GError **error)
{
	g_autoptr(elf_file) file = g_new0(elf_file, 1);
	file->path = g_strdup(path);
	if (!open_image(file, error) || !read_sections(file, error))
		return NULL;
	file->build_id = read_build_id(file);
	return g_steal_pointer(&file);
}

elf_file *elf_file_open_inner(elf_file *outer, const struct elf_section *section, GError **error)
{
	g_autoptr(elf_file) file = g_new0(elf_file, 1);
	file->path = g_strdup_printf("%s of %s", section->name, outer->path);
	file->descriptor = -1;
	file->inflate_allowance = inflate_allowance(MIN(section->size, outer->image.size));
	if (!elf_file_section_data(outer, section, &file->image, error) ||
	    !unpack_image(file, error) || !read_sections(file, error))
		return NULL;
	return g_steal_pointer(&file);
}

void elf_file_free(elf_file *file)
{
	if (!file)
		return;
	for (unsigned i = 0; i < file->section_count; i++)
		g_bytes_unref(file->sections[i].copy);
	elf_file_close_descriptor(file);
	elf_end(file->elf);
	g_bytes_unref(file->inflated);
	g_free(file->sections);
	g_free(file->build_id);
	g_free(file->path);
	g_free(file);
}

const char *elf_file_path(const elf_file *file)
{
	return file->path;
}

void elf_file_close_descriptor(elf_file *file)
{
	if (file->descriptor < 0)
		return;
	elf_cntl(file->elf, ELF_C_FDDONE);
	close(file->descriptor);
	file->descriptor = -1;
}

Elf *elf_file_handle(const elf_file *file)
{
	return file->elf;
}

const GElf_Ehdr *elf_file_header(const elf_file *file)
{
	return &file->header;
}

const struct arch *arch_of_file(const elf_file *file, GError **error)
{
	const struct arch *arch = arch_of_header(&file->header);
	if (arch)
		return arch;
	error_set(error, ERROR_UNSUPPORTED, "%s is built for an unknown processor (ELF machine %u)",
		  elf_file_path(file), file->header.e_machine);
	error_hint(error, "kp reads files for x86-64, 32-bit x86 and little-endian arm64.");
	return NULL;
}

const char *elf_file_build_id(const elf_file *file)
{
	return file->build_id;
}

uint64_t elf_file_modified(const elf_file *file)
{
	return file->modified;
}

uint64_t elf_file_changed(const elf_file *file)
{
	return file->changed;
}

bool elf_file_has_dwarf(const elf_file *file)
{
	const struct elf_section *info = elf_file_section_named(file, ".debug_info");
	return info && info->type != SHT_NOBITS && info->size;
}

bool elf_file_is_go(const elf_file *file)
{
	return elf_file_section_named(file, ".go.buildinfo") ||
	       elf_file_section_named(file, ".gopclntab") ||
	       elf_file_section_named(file, ".note.go.buildid");
}

unsigned elf_file_section_count(const elf_file *file)
{
	return file->section_count;
}

const struct elf_section *elf_file_section(const elf_file *file, unsigned index)
{
	return index < file->section_count ? &file->sections[index].public : NULL;
}

static bool is_zdebug(const struct elf_section *section)
{
	return g_str_has_prefix(section->name, ".zdebug_");
}

const struct elf_section *elf_file_section_named(const elf_file *file, const char *name)
{
	for (unsigned i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i].public;
		if (g_str_equal(section->name, name) ||
		    (is_zdebug(section) && *name && g_str_equal(section->name + 2, name + 1)))
			return section;
	}
	return NULL;
}

const struct elf_section *elf_file_section_at(const elf_file *file, uint64_t address)
{
	for (unsigned i = 0; i < file->section_count; i++) {
		const struct elf_section *section = &file->sections[i].public;
		if ((section->flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
		    address >= section->address && address - section->address < section->size)
			return section;
	}
	return NULL;
}

uint64_t elf_file_symbol_address(const elf_file *file, unsigned index, uint64_t value)
{
	if (file->header.e_type != ET_REL || index >= file->section_count)
		return value;
	return file->sections[index].public.address + value;
}

static GBytes *inflate_section(elf_file *file, const struct section *section, struct bytes stored,
			       GError **error)
{
	struct reader reader = reader_start(stored, 0);
	GElf_Chdr header = { .ch_type = ELFCOMPRESS_ZLIB };
	if (is_zdebug(&section->public)) {
		reader_skip(&reader, strlen("ZLIB"));
		uint64_t size = reader_uint(&reader, 8);
		header.ch_size = GUINT64_SWAP_LE_BE(size);
	} else if (gelf_getchdr(elf_getscn(file->elf, section->public.index), &header)) {
		reader_skip(&reader, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
	}
	return inflate_bytes(header.ch_type == COMPRESS_ZSTD ? COMPRESSION_ZSTD : COMPRESSION_ZLIB,
			     reader_bytes(&reader, reader_left(&reader)), header.ch_size,
			     &file->inflate_allowance, error);
}

/* An arm64 b or bl at @address. One to another file would lead to itself, so it is sent far off. */
static void relocate_branch(const elf_file *file, const struct relocation *entry, uint64_t address,
			    uint8_t *place)
{
	const uint32_t field = 0x03ffffff;
	uint64_t words = field >> 1;
	if (entry->symbol.st_shndx != SHN_UNDEF)
		words = (elf_file_symbol_address(file, entry->symbol.st_shndx,
						 entry->symbol.st_value) +
			 entry->addend - address) /
			sizeof(uint32_t);
	uint32_t word;
	memcpy(&word, place, sizeof(word));
	word = GUINT32_TO_LE((GUINT32_FROM_LE(word) & ~field) | ((uint32_t)words & field));
	memcpy(place, &word, sizeof(word));
}

/*
 * Patches @data, a copy of @target, by the section at index @relocations. References to undefined
 * symbols are left as they are.
 */
static bool relocate_section(const elf_file *file, unsigned relocations,
			     const struct elf_section *target, uint8_t *data, size_t size,
			     GError **error)
{
	const struct arch *arch = arch_of_file(file, error);
	if (!arch)
		return false;
	struct relocation_walk walk =
		relocations_of(file->elf, elf_file_section(file, relocations));
	if (!walk.entries || !walk.symbols)
		return error_set(error, ERROR_BAD_DATA, "its relocations are damaged");

	for (struct relocation entry; relocation_next(&walk, &entry);) {
		struct relocation_kind kind = arch->relocation(entry.type);
		if (!entry.has_symbol || entry.place > size || kind.size > size - entry.place)
			return error_set(error, ERROR_BAD_DATA, "its relocation %d is damaged",
					 walk.next - 1);
		if (arch == &arch_arm64 && size - entry.place >= sizeof(uint32_t) &&
		    (entry.type == R_AARCH64_CALL26 || entry.type == R_AARCH64_JUMP26))
			relocate_branch(file, &entry, target->address + entry.place,
					data + entry.place);
		if (!kind.size || entry.symbol.st_shndx == SHN_UNDEF)
			continue;
		uint64_t value = 0;
		if (walk.entries->d_type == ELF_T_REL)
			memcpy(&value, data + entry.place, kind.size);
		value = GUINT64_FROM_LE(value) + entry.addend +
			elf_file_symbol_address(file, entry.symbol.st_shndx, entry.symbol.st_value);
		if (kind.pc_relative)
			value -= target->address + entry.place;
		value = GUINT64_TO_LE(value);
		memcpy(data + entry.place, &value, kind.size);
	}
	elf_file_release(file, (struct bytes){ walk.entries->d_buf, walk.entries->d_size });
	return true;
}

static bool load_section(elf_file *file, struct section *section, struct bytes *data,
			 GError **error)
{
	struct reader reader = reader_start(file->image, section->offset);
	*data = reader_bytes(&reader, section->public.size);
	if (reader.failed)
		return error_set(error, ERROR_BAD_DATA, "it lies past the end of the file");

	g_autoptr(GBytes) copy = NULL;
	if (section->public.flags & SHF_COMPRESSED || is_zdebug(&section->public)) {
		copy = inflate_section(file, section, *data, error);
		if (!copy)
			return false;
	} else if (section->relocations) {
		copy = g_bytes_new(data->data, data->size);
	} else {
		return true;
	}
	data->data = g_bytes_get_data(copy, &data->size);
	if (section->relocations && !relocate_section(file, section->relocations, &section->public,
						      (uint8_t *)data->data, data->size, error))
		return false;
	section->copy = g_steal_pointer(&copy);
	return true;
}

bool elf_file_section_data(elf_file *file, const struct elf_section *section, struct bytes *data,
			   GError **error)
{
	*data = (struct bytes){ 0 };
	if (!section || section->type == SHT_NOBITS || !section->size)
		return true;
	struct section *own = &file->sections[section->index];
	if (own->copy) {
		data->data = g_bytes_get_data(own->copy, &data->size);
		return true;
	}
	g_autoptr(GError) cause = NULL;
	if (load_section(file, own, data, &cause))
		return true;
	*data = (struct bytes){ 0 };
	return error_set(error, cause->code, "cannot read %s of %s: %s", section->name, file->path,
			 cause->message);
}

struct bytes elf_file_bytes_at(elf_file *file, uint64_t address)
{
	const struct elf_section *section = elf_file_section_at(file, address);
	struct bytes data;
	if (!section || !elf_file_section_data(file, section, &data, NULL))
		return (struct bytes){ 0 };
	struct reader reader = reader_start(data, address - section->address);
	return reader_bytes(&reader, reader_left(&reader));
}

struct bytes elf_file_image(const elf_file *file)
{
	return file->image;
}

bool elf_file_maps(const elf_file *file, struct bytes data)
{
	return !file->inflated &&
	       (uintptr_t)data.data - (uintptr_t)file->image.data < file->image.size;
}

struct bytes elf_file_peek(const elf_file *file, struct bytes data, uint8_t *room)
{
	bool is_read = elf_file_maps(file, data) &&
		       pread(file->descriptor, room, data.size, data.data - file->image.data) ==
			       (ssize_t)data.size;
	return is_read ? (struct bytes){ room, data.size } : data;
}

void elf_file_release(const elf_file *file, struct bytes data)
{
	uintptr_t page = (uintptr_t)getpagesize();
	/* libelf reads into the heap when it cannot map; a mapping always starts on a page. */
	if (!elf_file_maps(file, data) || (uintptr_t)file->image.data % page)
		return;
	size_t lead = (uintptr_t)data.data % page;
	madvise((void *)(data.data - lead), data.size + lead, MADV_DONTNEED);
}

static bool convert_through_segments(const elf_file *file, bool to_offset, uint64_t from,
				     uint64_t *to)
{
	GElf_Phdr segment;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		uint64_t start = to_offset ? segment.p_vaddr : segment.p_offset;
		if (segment.p_type == PT_LOAD && from >= start && from - start < segment.p_filesz) {
			*to = from - start + (to_offset ? segment.p_offset : segment.p_vaddr);
			return true;
		}
	}
	return false;
}

bool elf_file_address_to_offset(const elf_file *file, uint64_t address, uint64_t *offset)
{
	return convert_through_segments(file, true, address, offset);
}

bool elf_file_offset_to_address(const elf_file *file, uint64_t offset, uint64_t *address)
{
	return convert_through_segments(file, false, offset, address);
}
