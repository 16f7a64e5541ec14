/*
 * The rules are those of register_kprobe() and of the tracing code that calls it. Sites in
 * .smp_locks are not among them: the kernel tests those against an empty range.
 */
#include "elf/kernel_text.h"

#include "elf/instruction.h"
#include "elf/module_end.h"
#include "elf/site_table.h"

enum table_kind {
	TABLE_BLACKLIST,
	TABLE_FTRACE,
	TABLE_JUMP_LABELS,
	TABLE_STATIC_CALLS,
	TABLE_BUGS,
	TABLE_FIXUPS,
	TABLE_KINDS,
};

/* A module has a section for each; vmlinux has two symbols. */
struct place {
	const char *section;
	const char *start;
	const char *end;
};

static const struct {
	struct place place;
	unsigned stride; /* 0 for a table of addresses. */
} table_layouts[TABLE_KINDS] = {
	[TABLE_BLACKLIST] = { { "_kprobe_blacklist", "__start_kprobe_blacklist",
				"__stop_kprobe_blacklist" } },
	[TABLE_FTRACE] = { { "__mcount_loc", "__start_mcount_loc", "__stop_mcount_loc" } },
	[TABLE_JUMP_LABELS] = { { "__jump_table", "__start___jump_table", "__stop___jump_table" },
				16 },
	[TABLE_STATIC_CALLS] = { { ".static_call_sites", "__start_static_call_sites",
				   "__stop_static_call_sites" },
				 8 },
	[TABLE_BUGS] = { { "__bug_table", "__start___bug_table", "__stop___bug_table" }, 12 },
	[TABLE_FIXUPS] = { { "__ex_table", "__start___ex_table", "__stop___ex_table" }, 12 },
};

static const struct {
	struct place place;
	enum kprobe_refusal refusal;
	unsigned machine; /* 0 for all. */
} closed_areas[] = {
	{ { ".kprobes.text", "__kprobes_text_start", "__kprobes_text_end" }, KPROBE_BLACKLISTED },
	{ { ".noinstr.text", "__noinstr_text_start", "__noinstr_text_end" }, KPROBE_NOINSTR },
	{ { NULL, "__entry_text_start", "__entry_text_end" }, KPROBE_ENTRY_TEXT },
	{ { NULL, "__irqentry_text_start", "__irqentry_text_end" }, KPROBE_ENTRY_TEXT, EM_AARCH64 },
	{ { NULL, "__hyp_text_start", "__hyp_text_end" }, KPROBE_BLACKLISTED, EM_AARCH64 },
};

struct range {
	uint64_t start;
	uint64_t end;
};

enum answer {
	ANSWER_UNKNOWN,
	ANSWER_YES,
	ANSWER_NO
};

struct kernel_text {
	elf_file *code;
	elf_file *debug;
	const symbol_table *symbols;
	unsigned machine;
	bool is_module;
	bool has_old_layout;
	enum answer allows_notrace;

	bool has_ranges;
	struct range core;
	struct range areas[G_N_ELEMENTS(closed_areas)];

	bool is_loaded[TABLE_KINDS];
	struct site_table tables[TABLE_KINDS];
};

kernel_text *kernel_text_new(elf_file *code, elf_file *debug, const symbol_table *symbols)
{
	kernel_text *text = g_new0(kernel_text, 1);
	text->code = code;
	text->debug = debug ? debug : code;
	text->symbols = symbols;
	text->machine = elf_file_header(code)->e_machine;
	text->is_module = elf_file_header(code)->e_type == ET_REL;
	return text;
}

void kernel_text_free(kernel_text *text)
{
	if (!text)
		return;
	for (size_t i = 0; i < TABLE_KINDS; i++)
		site_table_clear(&text->tables[i]);
	g_free(text);
}

static bool range_has(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static struct range section_range(const kernel_text *text, const char *name)
{
	const struct elf_section *section = name ? elf_file_section_named(text->debug, name) : NULL;
	if (!section)
		return (struct range){ 0 };
	return (struct range){ section->address, section->address + section->size };
}

static struct range place_range(const kernel_text *text, const struct place *place)
{
	if (text->is_module)
		return section_range(text, place->section);
	const struct symbol *start = symbol_table_find(text->symbols, place->start);
	const struct symbol *end = start ? symbol_table_find(text->symbols, place->end) : NULL;
	if (!end || end->address < start->address)
		return section_range(text, place->section);
	return (struct range){ start->address, end->address };
}

static struct bytes bytes_at(const kernel_text *text, uint64_t address)
{
	struct bytes bytes = elf_file_bytes_at(text->code, address);
	return bytes.size ? bytes : elf_file_bytes_at(text->debug, address);
}

static bool is_code(const kernel_text *text, uint64_t address)
{
	const struct elf_section *section = elf_file_section_at(text->debug, address);
	return section && (section->flags & SHF_EXECINSTR);
}

static bool table_starts_with_code(const kernel_text *text, const struct site_table *table)
{
	for (size_t i = 0; i < MIN(site_table_count(table), 4); i++)
		if (!is_code(text, site_table_get(table, i)))
			return false;
	return table->bytes.size % table->stride == 0;
}

/* The size of an entry depends on the kernel's version, word size and configuration. */
static void table_settle_stride(const kernel_text *text, struct site_table *table)
{
	const unsigned strides[] = { table->stride, 8, 12, 16 };
	for (size_t i = 0; i < (table->address_size ? 1 : G_N_ELEMENTS(strides)); i++) {
		table->stride = strides[i];
		if (table_starts_with_code(text, table))
			return;
	}
	/* As in a relocatable arm64 vmlinux, whose addresses are filled in at boot. */
	table->bytes.size = 0;
}

static struct site_table *table_of(kernel_text *text, enum table_kind kind)
{
	struct site_table *table = &text->tables[kind];
	if (text->is_loaded[kind])
		return table;
	text->is_loaded[kind] = true;

	struct range range = place_range(text, &table_layouts[kind].place);
	if (kind == TABLE_FTRACE && range.start == range.end && text->machine == EM_AARCH64)
		range = section_range(text, "__patchable_function_entries");
	if (range.start == range.end)
		return table;

	table->address = range.start;
	table->bytes = bytes_at(text, range.start);
	table->bytes.size = MIN(table->bytes.size, range.end - range.start);
	table->stride = table_layouts[kind].stride;
	if (!table->stride) {
		bool is_64 = elf_file_header(text->code)->e_ident[EI_CLASS] == ELFCLASS64;
		table->stride = table->address_size = is_64 ? 8 : 4;
		/* The build zeroes the sites of overridden weak functions, and sorts them first. */
		while (site_table_count(table) && !site_table_get(table, 0))
			table->bytes = (struct bytes){ table->bytes.data + table->stride,
						       table->bytes.size - table->stride };
	}
	table_settle_stride(text, table);
	return table;
}

static void load_ranges(kernel_text *text)
{
	text->has_ranges = true;
	text->core = place_range(text, &(struct place){ ".text", "_stext", "_etext" });
	for (size_t i = 0; i < G_N_ELEMENTS(closed_areas); i++)
		if (!closed_areas[i].machine || closed_areas[i].machine == text->machine)
			text->areas[i] = place_range(text, &closed_areas[i].place);
}

/* A function as kallsyms sees it: from one symbol to the next, whatever their sizes. */
struct extent {
	const char *name;
	struct range range;
};

static struct extent extent_at(const kernel_text *text, uint64_t address)
{
	const symbol_table *symbols = text->symbols;
	size_t next = symbol_table_seek(symbols, address + 1);
	if (!next)
		return (struct extent){ "", { address, address + 1 } };
	uint64_t start = symbol_table_get(symbols, next - 1)->address;
	const struct symbol *first = symbol_table_get(symbols, symbol_table_seek(symbols, start));
	bool is_last = next == symbol_table_count(symbols);
	return (struct extent){
		symbol_name(symbols, first),
		{ start, is_last ? UINT64_MAX : symbol_table_get(symbols, next)->address },
	};
}

/* For f.cold or f.isra.0 the kernel also looks at f, if there is one. */
static bool find_parent(const kernel_text *text, const struct extent *piece, struct extent *parent)
{
	const char *dot = strchr(piece->name, '.');
	if (!dot)
		return false;
	g_autofree char *name = g_strndup(piece->name, (size_t)(dot - piece->name));
	const struct symbol *symbol = symbol_table_find(text->symbols, name);
	if (symbol)
		*parent = extent_at(text, symbol->address);
	return symbol;
}

static enum kprobe_refusal check_blacklist(kernel_text *text, struct range function)
{
	for (size_t i = 0; i < G_N_ELEMENTS(closed_areas); i++)
		if (range_has(text->areas[i], function.start))
			return closed_areas[i].refusal;
	return site_table_has(table_of(text, TABLE_BLACKLIST), function.start, function.start + 1)
		       ? KPROBE_BLACKLISTED
		       : KPROBE_ALLOWED;
}

static bool lacks_ftrace_site(kernel_text *text, struct range function)
{
	struct site_table *sites = table_of(text, TABLE_FTRACE);
	/* arm64 may list the two words before a function. */
	uint64_t lead = text->machine == EM_AARCH64 ? MIN(function.start, 8) : 0;
	return site_table_count(sites) &&
	       !site_table_has(sites, function.start - lead, function.end);
}

/* The option compiles the check out, and with it this function and this warning. */
static bool has_notrace_check(const kernel_text *text)
{
	static const char warning[] = "Could not probe notrace function";
	if (text->is_module || symbol_table_find(text->symbols, "__within_notrace_func") ||
	    symbol_table_find(text->symbols, "within_notrace_func"))
		return true;
	struct bytes strings = bytes_at(text, section_range(text, ".rodata").start);
	return !strings.size || memmem(strings.data, strings.size, warning, strlen(warning));
}

/* A module does not show whether its kernel has CONFIG_KPROBE_EVENTS_ON_NOTRACE. */
static bool allows_notrace(kernel_text *text)
{
	if (text->allows_notrace == ANSWER_UNKNOWN)
		text->allows_notrace = has_notrace_check(text) ? ANSWER_NO : ANSWER_YES;
	return text->allows_notrace == ANSWER_YES;
}

static enum kprobe_refusal check_function(kernel_text *text, const struct extent *function)
{
	if (g_str_has_prefix(function->name, "__pfx_") ||
	    g_str_has_prefix(function->name, "__cfi_"))
		return KPROBE_PADDING;

	struct extent parent;
	bool has_parent = find_parent(text, function, &parent);
	enum kprobe_refusal refusal = check_blacklist(text, function->range);
	if (!refusal && has_parent)
		refusal = check_blacklist(text, parent.range);
	if (refusal)
		return refusal;

	bool is_notrace = lacks_ftrace_site(text, function->range) &&
			  (!has_parent || lacks_ftrace_site(text, parent.range));
	return is_notrace && !allows_notrace(text) ? KPROBE_NOTRACE : KPROBE_ALLOWED;
}

static bool is_site(kernel_text *text, enum table_kind kind, uint64_t address)
{
	return site_table_has(table_of(text, kind), address, address + 1);
}

static enum kprobe_refusal check_instruction(kernel_text *text, uint64_t address)
{
	struct bytes bytes = bytes_at(text, address);
	if (instruction_is_trap(text->machine, bytes))
		return is_site(text, TABLE_BUGS, address) ? KPROBE_BUG_SITE : KPROBE_TRAP;
	if (is_site(text, TABLE_JUMP_LABELS, address))
		return KPROBE_JUMP_LABEL;
	if (is_site(text, TABLE_STATIC_CALLS, address))
		return KPROBE_STATIC_CALL;
	if (instruction_stops_kprobe(text->machine, bytes) ||
	    (text->machine == EM_AARCH64 && is_site(text, TABLE_FIXUPS, address)))
		return KPROBE_INSTRUCTION;
	return KPROBE_ALLOWED;
}

static bool is_in_exclusive(kernel_text *text, uint64_t function, uint64_t address)
{
	struct code code = { text->machine, function, bytes_at(text, function) };
	return instruction_is_in_exclusive(&code, address - function, true);
}

enum kprobe_refusal kernel_text_check(kernel_text *text, uint64_t address)
{
	if (!text->has_ranges)
		load_ranges(text);
	if (!is_code(text, address))
		return KPROBE_NOT_TEXT;
	if (!text->is_module && !range_has(text->core, address))
		return KPROBE_FREED_INIT;

	struct extent function = extent_at(text, address);
	enum kprobe_refusal refusal = check_function(text, &function);
	if (refusal)
		return refusal;

	bool is_entry = address == function.range.start;
	/* x86 moves a probe past the endbr. */
	if (is_entry && text->machine != EM_AARCH64)
		address += instruction_landing_pad(text->machine, bytes_at(text, address));
	/* The usual case, which spares reading the other tables. */
	if (is_entry && site_table_has(table_of(text, TABLE_FTRACE), address, address + 1))
		return KPROBE_ALLOWED;
	refusal = check_instruction(text, address);
	if (!refusal && is_in_exclusive(text, function.range.start, address))
		return KPROBE_INSTRUCTION;
	if (!refusal && text->is_module && !is_site(text, TABLE_FTRACE, address) &&
	    !text->has_old_layout && module_end_is_unsafe(text->debug, text->symbols, address) &&
	    !module_code_is_followed_by_data(text->debug))
		return KPROBE_MODULE_END;
	return refusal;
}

void kernel_text_assume_old_layout(kernel_text *text)
{
	text->has_old_layout = true;
}

enum kernel_phase kernel_text_phase(kernel_text *text, uint64_t address)
{
	const struct elf_section *section = elf_file_section_at(text->debug, address);
	if (section && g_str_has_prefix(section->name, ".init"))
		return KERNEL_PHASE_INIT;
	if (section && g_str_has_prefix(section->name, ".exit"))
		return KERNEL_PHASE_EXIT;
	return KERNEL_PHASE_RESIDENT;
}

bool kernel_text_is_per_cpu(kernel_text *text, uint64_t address)
{
	return range_has(section_range(text, ".data..percpu"), address);
}

/* In both tables, the distance to the target follows that to the site. */
GArray *kernel_text_detours(kernel_text *text, uint64_t first, uint64_t last)
{
	static const enum table_kind kinds[] = { TABLE_JUMP_LABELS, TABLE_FIXUPS };
	GArray *detours = g_array_new(FALSE, FALSE, sizeof(struct detour));
	for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
		const struct site_table *sites = table_of(text, kinds[kind]);
		struct site_table targets = *sites;
		for (size_t i = 0, count = site_table_count(sites); i < count; i++) {
			uint64_t from = site_table_get(sites, i);
			if (from < first || from > last)
				continue;
			targets.bytes.data = sites->bytes.data + sizeof(uint32_t);
			targets.address = sites->address + sizeof(uint32_t);
			struct detour detour = { from, site_table_get(&targets, i) };
			g_array_append_val(detours, detour);
		}
	}
	return detours;
}
