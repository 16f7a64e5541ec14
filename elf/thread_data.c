#include "elf/thread_data.h"

#include "elf/relocations.h"

static bool find_segment(const elf_file *file, GElf_Phdr *segment)
{
	for (int i = 0; gelf_getphdr(elf_file_handle(file), i, segment); i++)
		if (segment->p_type == PT_TLS)
			return true;
	return false;
}

static Elf_Data *section_of_type(Elf *elf, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return elf_getdata(section, NULL);
	return NULL;
}

struct linkage {
	bool is_program, uses_glibc;
};

static struct linkage read_linkage(const elf_file *file)
{
	Elf *elf = elf_file_handle(file);
	struct linkage found = { elf_file_header(file)->e_type == ET_EXEC };
	GElf_Shdr header;
	Elf_Data *entries = section_of_type(elf, SHT_DYNAMIC, &header);
	GElf_Dyn entry;
	for (int i = 0; entries && gelf_getdyn(entries, i, &entry); i++) {
		const char *needed = entry.d_tag == DT_NEEDED
					     ? elf_strptr(elf, header.sh_link, entry.d_un.d_val)
					     : NULL;
		found.is_program |= entry.d_tag == DT_FLAGS_1 && entry.d_un.d_val & DF_1_PIE;
		found.uses_glibc |= needed && (g_str_has_prefix(needed, "ld-linux") ||
					       g_str_equal(needed, "libc.so.6"));
	}
	return found;
}

static uint64_t offset_in_program(const GElf_Phdr *segment)
{
	uint64_t mask = MAX(segment->p_align, 1) - 1;
	return -(segment->p_memsz + ((-segment->p_vaddr - segment->p_memsz) & mask));
}

/* One without a symbol is preferred, as another file could take over an exported variable. */
static bool find_relocation(const elf_file *file, unsigned type, struct relocation *found)
{
	struct relocation_walk walk =
		relocations_of(elf_file_handle(file), elf_file_section_named(file, ".rela.dyn"));
	bool is_found = false;
	for (struct relocation entry; relocation_next(&walk, &entry);) {
		if (entry.type != type ||
		    (entry.symbol.st_name && (is_found || entry.symbol.st_shndx == SHN_UNDEF)))
			continue;
		*found = entry;
		is_found = true;
		if (!entry.symbol.st_name)
			break;
	}
	return is_found;
}

struct thread_data thread_data_of(const elf_file *file)
{
	struct linkage linked = read_linkage(file);
	struct relocation entry;
	GElf_Phdr segment;
	if (elf_file_header(file)->e_machine != EM_X86_64 || !find_segment(file, &segment))
		return (struct thread_data){ 0 };
	if (linked.is_program)
		return (struct thread_data){ THREAD_DATA_FIXED, offset_in_program(&segment) };
	if (find_relocation(file, R_X86_64_TPOFF64, &entry))
		return (struct thread_data){ THREAD_DATA_SLOT,
					     -(entry.symbol.st_value + entry.addend), entry.place };
	if (linked.uses_glibc && find_relocation(file, R_X86_64_DTPMOD64, &entry))
		return (struct thread_data){ THREAD_DATA_MODULE, 0, entry.place };
	return (struct thread_data){ 0 };
}

bool thread_data_find(const elf_file *file, const char *name, uint64_t *offset)
{
	static const uint32_t tables[] = { SHT_DYNSYM, SHT_SYMTAB };
	Elf *elf = elf_file_handle(file);
	for (size_t k = 0; k < G_N_ELEMENTS(tables); k++) {
		GElf_Shdr header;
		Elf_Data *symbols = section_of_type(elf, tables[k], &header);
		GElf_Sym symbol;
		for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
			*offset = symbol.st_value;
			if (GELF_ST_TYPE(symbol.st_info) == STT_TLS &&
			    symbol.st_shndx != SHN_UNDEF &&
			    !g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name))
				return true;
		}
	}
	return false;
}

bool thread_data_find_in(const elf_file *file, const char *source, const char *name,
			 uint64_t *offset)
{
	Elf *elf = elf_file_handle(file);
	GElf_Shdr header;
	Elf_Data *symbols = section_of_type(elf, SHT_SYMTAB, &header);
	GElf_Sym symbol;
	bool is_in_source = false;
	unsigned sources = 0, count = 0;
	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *own = elf_strptr(elf, header.sh_link, symbol.st_name);
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
			is_in_source = source && !g_strcmp0(own, source);
			sources += is_in_source;
		}
		if (GELF_ST_TYPE(symbol.st_info) == STT_TLS && symbol.st_shndx != SHN_UNDEF &&
		    (GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? is_in_source : !source) &&
		    !g_strcmp0(own, name)) {
			*offset = symbol.st_value;
			count++;
		}
	}
	return count == 1 && sources <= 1;
}
