/*
 * A resolver loads the address of each implementation and returns one. So this walks its code
 * and keeps each address that it forms which is the start of a function.
 */
#include "elf/ifunc.h"

#include "base/error.h"
#include "elf/got.h"
#include "elf/instruction.h"
#include "elf/x86_encoding.h"

enum {
	INSTRUCTIONS_MOST = 10000,
	ARM64_REGISTERS = 32,
};

struct walk {
	elf_file *file;
	const symbol_table *symbols;
	const got *got;
	const struct symbol *resolver;
	unsigned machine;
	bool follows_calls;

	GArray *pending; /* Of struct path. */
	GArray *found;
	bool uses_vdso;
};

struct path {
	uint64_t address;
	uint64_t pages[ARM64_REGISTERS]; /* What adrp last put in each register. */
};

static bool is_function_start(const struct walk *walk, uint64_t address)
{
	const struct elf_section *section = elf_file_section_at(walk->file, address);
	if (!section || !(section->flags & SHF_EXECINSTR) ||
	    g_str_has_prefix(section->name, ".plt"))
		return false;
	const struct symbol *symbol = symbol_table_at(walk->symbols, address);
	return address != walk->resolver->address &&
	       (!symbol || !symbol->size || symbol->address == address);
}

static bool has_prefix(struct bytes bytes, const char *prefix)
{
	return bytes.size > strlen(prefix) && memcmp(bytes.data, prefix, strlen(prefix)) == 0;
}

static void offer(struct walk *walk, uint64_t address)
{
	struct bytes bytes = elf_file_bytes_at(walk->file, address);
	walk->uses_vdso |= has_prefix(bytes, "__vdso_") || has_prefix(bytes, "__kernel_");
	if (!is_function_start(walk, address))
		return;
	guint at = 0;
	while (at < walk->found->len && g_array_index(walk->found, uint64_t, at) < address)
		at++;
	if (at == walk->found->len || g_array_index(walk->found, uint64_t, at) != address)
		g_array_insert_val(walk->found, at, address);
}

/* The address of a function that another file may override is loaded from the GOT. */
static void offer_slot(struct walk *walk, uint64_t slot)
{
	uint64_t address = got_slot_at(walk->got, slot).address;
	if (address)
		offer(walk, address);
}

/* Position-independent i386 code forms addresses from a register that points here. */
static uint64_t got_address(const struct walk *walk)
{
	const struct elf_section *section = elf_file_section_named(walk->file, ".got.plt");
	if (!section)
		section = elf_file_section_named(walk->file, ".got");
	return section ? section->address : 0;
}

static void x86_inspect(struct walk *walk, const struct instruction *instruction,
			struct bytes bytes)
{
	struct x86_encoding encoding;
	if (instruction->size < 5 ||
	    !x86_encoding_read(bytes, walk->machine == EM_X86_64, &encoding))
		return;
	struct reader reader = reader_start(bytes, instruction->size - 4);
	uint32_t last = (uint32_t)reader_uint(&reader, 4);
	uint64_t memory = instruction->memory;
	if (walk->machine == EM_386 && encoding.mod == 2)
		memory = (uint32_t)(got_address(walk) + last);

	bool is_plain = encoding.map == X86_MAP_PLAIN;
	bool is_cmov = encoding.map == X86_MAP_0F && (encoding.opcode & 0xf0) == 0x40;
	bool moves_constant = (encoding.opcode & 0xf8) == 0xb8 || encoding.opcode == 0xc7;
	if (is_plain && moves_constant && elf_file_header(walk->file)->e_type == ET_EXEC)
		offer(walk, last);
	else if (memory && is_plain && encoding.opcode == 0x8d) /* lea */
		offer(walk, memory);
	else if (memory && (is_cmov || (is_plain && encoding.opcode == 0x8b)))
		offer_slot(walk, memory);
}

static void arm64_inspect(struct walk *walk, struct path *path, struct bytes bytes)
{
	struct reader reader = reader_start(bytes, 0);
	uint32_t word = (uint32_t)reader_uint(&reader, 4);
	uint64_t page = path->pages[word >> 5 & 31];
	uint64_t low = word >> 10 & 0xfff;
	if ((word & 0x1f000000) == 0x10000000) { /* adr, adrp */
		uint64_t sign = 1 << 20;
		uint64_t distance = (((word >> 3 & 0x1ffffc) | (word >> 29 & 3)) ^ sign) - sign;
		if (word >> 31)
			path->pages[word & 31] = ((path->address >> 12) + distance) << 12;
		else
			offer(walk, path->address + distance);
	} else if (word >> 22 == 0x244) { /* add */
		if (page)
			offer(walk, page + low);
		path->pages[word & 31] = 0;
	} else if (word >> 22 == 0x3e5) { /* ldr */
		if (page)
			offer_slot(walk, page + low * 8);
		path->pages[word & 31] = 0;
	}
}

static void walk_later(struct walk *walk, struct path path, uint64_t address)
{
	path.address = address;
	g_array_append_val(walk->pending, path);
}

static bool walk_step(struct walk *walk, struct path path, GError **error)
{
	struct code code = { walk->machine, path.address,
			     elf_file_bytes_at(walk->file, path.address) };
	struct instruction instruction;
	if (!instruction_decode(&code, 0, &instruction, error))
		return false;
	if (walk->machine == EM_AARCH64)
		arm64_inspect(walk, &path, code.bytes);
	else
		x86_inspect(walk, &instruction, code.bytes);

	enum instruction_kind kind = instruction.kind;
	if (instruction.has_target && (kind != INSTRUCTION_CALL || walk->follows_calls))
		walk_later(walk, path, instruction.target);
	if (kind == INSTRUCTION_RETURN || kind == INSTRUCTION_JUMP || kind == INSTRUCTION_UNKNOWN)
		return true;
	/* A call that never returns may be the last instruction. */
	uint64_t next = path.address + instruction.size;
	const struct symbol *function = symbol_table_at(walk->symbols, path.address);
	if (!function || next != function->address + function->size)
		walk_later(walk, path, next);
	return true;
}

static bool walk_resolver(struct walk *walk, GError **error)
{
	g_autoptr(GHashTable) visited =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(struct path));
	walk->pending = pending;
	walk_later(walk, (struct path){ 0 }, walk->resolver->address);
	while (pending->len && g_hash_table_size(visited) < INSTRUCTIONS_MOST) {
		struct path path = g_array_index(pending, struct path, pending->len - 1);
		g_array_set_size(pending, pending->len - 1);
		if (g_hash_table_add(visited, g_memdup2(&path.address, sizeof(path.address))) &&
		    !walk_step(walk, path, error))
			return false;
	}
	return true;
}

GArray *ifunc_implementations(elf_file *file, const symbol_table *symbols,
			      const struct symbol *resolver, GError **error)
{
	g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	g_autoptr(got) slots = got_read(file);
	struct walk walk = { .file = file,
			     .symbols = symbols,
			     .got = slots,
			     .resolver = resolver,
			     .machine = elf_file_header(file)->e_machine,
			     .found = found };
	/* In newer glibc, these two get the vDSO's address from the loader, not by name. */
	walk.uses_vdso = g_regex_match_simple("^_*(time|gettimeofday)(_ifunc)?(@|$)",
					      symbol_name(symbols, resolver), G_REGEX_RAW, 0);
	if (!walk_resolver(&walk, error))
		return NULL;
	/* Unoptimized code leaves the choice to a helper. */
	walk.follows_calls = true;
	if (!found->len && !walk.uses_vdso && !walk_resolver(&walk, error))
		return NULL;
	if (found->len && !walk.uses_vdso)
		return g_steal_pointer(&found);

	const char *name = symbol_name(symbols, resolver);
	if (walk.uses_vdso) {
		error_set(
			error, ERROR_UNSUPPORTED,
			"%s is an indirect function that runs in the vDSO, where no uprobe can go",
			name);
		error_hint(error, "Probe the function that calls it.");
	} else {
		error_set(
			error, ERROR_UNSUPPORTED,
			"%s is an indirect function, and its resolver does not show what it picks",
			name);
		error_hint(error, "Probe the implementations by name; -F lists the functions.");
	}
	return NULL;
}
