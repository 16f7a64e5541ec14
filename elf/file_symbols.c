#include "elf/file_symbols.h"

#include "base/log.h"
#include "elf/go_symbols.h"

#define MINI_DEBUG_INFO ".gnu_debugdata"

static bool classify(const elf_file *file, const GElf_Sym *entry, struct symbol *symbol)
{
	const struct elf_section *section = elf_file_section(file, entry->st_shndx);
	if (!section || !(section->flags & SHF_ALLOC))
		return false;
	unsigned binding = GELF_ST_BIND(entry->st_info);
	*symbol = (struct symbol){
		.address = elf_file_symbol_address(file, entry->st_shndx, entry->st_value),
		.size = entry->st_size,
		.binding = binding == STB_WEAK ? SYMBOL_WEAK : SYMBOL_GLOBAL,
	};
	if (binding == STB_LOCAL)
		symbol->binding = SYMBOL_LOCAL;
	switch (GELF_ST_TYPE(entry->st_info)) {
	case STT_FUNC:
		symbol->kind = SYMBOL_FUNCTION;
		return true;
	case STT_GNU_IFUNC:
		symbol->kind = SYMBOL_IFUNC;
		return true;
	case STT_OBJECT:
		symbol->kind = SYMBOL_VARIABLE;
		return true;
	case STT_NOTYPE:
		symbol->kind = section->flags & SHF_EXECINSTR ? SYMBOL_LABEL : SYMBOL_VARIABLE;
		return true;
	default:
		return false;
	}
}

static void add_section(symbol_builder *builder, const elf_file *file, unsigned index)
{
	Elf *elf = elf_file_handle(file);
	GElf_Shdr header = { 0 };
	gelf_getshdr(elf_getscn(elf, index), &header);
	Elf_Data *table = elf_getdata(elf_getscn(elf, index), NULL);
	GElf_Sym entry;
	for (int i = 1; table && gelf_getsym(table, i, &entry); i++) {
		struct symbol symbol;
		const char *name = elf_strptr(elf, header.sh_link, entry.st_name);
		/* "$x" and "$d" only mark where arm64 code and data begin. */
		if (!name || !*name || *name == '$' || !classify(file, &entry, &symbol))
			continue;
		symbol_builder_add(builder, name, symbol);
		/* name@@VERSION is the default version, which the bare name means too. */
		const char *version = strstr(name, "@@");
		if (version) {
			g_autofree char *bare = g_strndup(name, (size_t)(version - name));
			symbol_builder_add(builder, bare, symbol);
		}
	}
}

static void add_file(symbol_builder *builder, const elf_file *file)
{
	for (unsigned i = 0; i < elf_file_section_count(file); i++) {
		uint32_t type = elf_file_section(file, i)->type;
		if (type == SHT_SYMTAB || type == SHT_DYNSYM)
			add_section(builder, file, i);
	}
}

/* A packed ELF file, with the symbols that .dynsym lacks. */
static void add_mini_debug_info(symbol_builder *builder, elf_file *file)
{
	const struct elf_section *section = elf_file_section_named(file, MINI_DEBUG_INFO);
	g_autoptr(GError) error = NULL;
	g_autoptr(elf_file) inner = section ? elf_file_open_inner(file, section, &error) : NULL;
	if (inner)
		add_file(builder, inner);
	else if (error)
		log_error(error);
}

static bool is_stripped(const elf_file *file)
{
	return !file || (!elf_file_section_named(file, ".symtab") && !elf_file_has_dwarf(file));
}

symbol_table *symbol_table_read(elf_file *file, elf_file *debug)
{
	symbol_builder *builder = symbol_builder_new();
	if (debug && debug != file)
		add_file(builder, debug);
	/* A module's data need not be laid out alike in both files, so only one may speak. */
	if (symbol_builder_is_empty(builder) || elf_file_header(file)->e_type != ET_REL)
		add_file(builder, file);
	if (is_stripped(file) && is_stripped(debug) && elf_file_header(file)->e_type != ET_REL) {
		add_mini_debug_info(builder, file);
		go_symbols_add(builder, file);
	}
	return symbol_builder_finish(builder);
}

bool file_names_own_functions(const elf_file *file)
{
	return elf_file_section_named(file, ".symtab") ||
	       elf_file_section_named(file, MINI_DEBUG_INFO) || elf_file_is_go(file);
}
