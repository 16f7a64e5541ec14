#include "dwarf/location/result_use.h"

#include "dwarf/read/die_type.h"
#include "dwarf/sites/entry_sites.h"
#include "elf/instruction.h"

enum {
	CALLERS_WITHIN = 2 << 20, /* Bytes. They are in the same unit, so they are near. */
	STEPS_MOST = 256,
	HANDOVERS_MOST = 4,
	CALL_SIZE = 5,
	OPCODE_CALL = 0xe8,
	OPCODE_JUMP = 0xe9,
};

static enum result_fate fate_of(debug_info *info, const struct die *function, unsigned depth);

enum half {
	HALF_FIRST,
	HALF_SECOND,
};

static bool names_result(const char *operands, enum half half)
{
	static const char *const names[][5] = { { "%rax", "%eax", "%ax", "%al", "%ah" },
						{ "%rdx", "%edx", "%dx", "%dl", "%dh" } };
	for (size_t i = 0; i < G_N_ELEMENTS(names[half]); i++)
		if (strstr(operands, names[half][i]))
			return true;
	return false;
}

static bool is_one_of(const struct instruction *one, const char *mnemonics)
{
	g_autofree char *pattern = g_strdup_printf("^(%s)[bwlq]?$", mnemonics);
	return g_regex_match_simple(pattern, one->mnemonic, G_REGEX_RAW, 0);
}

/* Returns how many there are. @last is where the last one starts, which is the one written. */
static unsigned split_operands(const char *operands, const char **last)
{
	unsigned count = *operands != 0;
	bool in_address = false;
	*last = operands;
	for (const char *at = operands; *at; at++) {
		in_address = *at == '(' || (in_address && *at != ')');
		if (*at == ',' && !in_address) {
			count++;
			*last = at + 1 + (at[1] == ' ');
		}
	}
	return count;
}

static bool implies_result(const struct instruction *one)
{
	const char *last;
	return is_one_of(one, "cbt|cwt|cwtd|clt|cltd|cqto|mul|i?div|(lock )?cmpxchg") ||
	       (is_one_of(one, "imul") && split_operands(one->operands, &last) == 1);
}

/* For an instruction that names the register. A false yes would pass leftovers off as the result.
 */
static bool surely_reads_result(const struct instruction *one, enum half half)
{
	const char *last;
	unsigned count = split_operands(one->operands, &last);
	if (strchr(last, '(') || *last == '*')
		return true;
	g_autofree char *sources = g_strndup(one->operands, (size_t)(last - one->operands));
	if (names_result(sources, half))
		return !is_one_of(one, "xor|sub|sbb") || !g_str_has_prefix(sources, last);
	/* Short ways to load -1 and 0. */
	if ((is_one_of(one, "or") && (strstr(sources, "$-1,") || strstr(sources, "ffffffff,"))) ||
	    (is_one_of(one, "and") && g_str_has_prefix(sources, "$0,")))
		return false;
	return count < 3 &&
	       is_one_of(one, "ad[dc]|sub|sbb|and|x?or|cmp|test|s[ah][lr]|ro[lr]|bt[src]?|"
			      "imul|inc|dec|neg|not|bswap|xchg|cmov\\w+");
}

static bool decode_at(debug_info *info, uint64_t address, struct instruction *one)
{
	struct code code = { EM_X86_64, address,
			     elf_file_bytes_at(debug_info_code(info), address) };
	return code.bytes.size && instruction_decode(&code, 0, one, NULL) &&
	       one->kind != INSTRUCTION_UNKNOWN;
}

/* @caller returns with the result still in place. */
static bool hands_over(debug_info *info, const struct die *caller, unsigned depth)
{
	struct type_info returned;
	type_resolve(die_type(caller), &returned);
	return returned.kind != TYPE_VOID && depth < HANDOVERS_MOST &&
	       fate_of(info, caller, depth + 1) == RESULT_KEPT;
}

/* Whether some path from @start reads the result register before it writes it. */
static bool is_read_from(debug_info *info, const struct die *caller, uint64_t start, enum half half,
			 unsigned depth)
{
	uint64_t pending[STEPS_MOST + 1] = { start };
	struct instruction one;
	for (unsigned next = 0, count = 1; next < count && count < STEPS_MOST; next++) {
		if (!die_has_address(caller, pending[next]) ||
		    !decode_at(info, pending[next], &one))
			continue;
		if (names_result(one.operands, half) && !g_str_has_prefix(one.mnemonic, "nop")) {
			if (surely_reads_result(&one, half))
				return true;
			/* A push may only align the stack. */
			if (!is_one_of(&one, "push"))
				continue;
		}
		/* A kernel returns by a jump to a thunk. */
		bool leaves = one.kind == INSTRUCTION_RETURN ||
			      (one.kind == INSTRUCTION_JUMP && one.has_target &&
			       (!die_has_address(caller, one.target) ||
				one.target == one.address + one.size));
		if (half == HALF_SECOND && implies_result(&one))
			continue;
		if (half == HALF_FIRST &&
		    (implies_result(&one) || (leaves && hands_over(info, caller, depth))))
			return true;
		if (one.kind == INSTRUCTION_PLAIN || one.kind == INSTRUCTION_BRANCH)
			pending[count++] = one.address + one.size;
		if (!leaves && one.kind != INSTRUCTION_CALL && one.has_target)
			pending[count++] = one.target;
	}
	return false;
}

/* If it leaves the register alone, a caller may keep something else there across the call. */
static bool may_write_result(debug_info *info, const struct die *function)
{
	struct instruction one;
	struct list_entry range;
	for (struct list_walk walk = die_ranges(function); list_next(&walk, &range);)
		for (uint64_t address = range.low; address < range.high; address += one.size)
			if (!decode_at(info, address, &one) || one.kind == INSTRUCTION_CALL ||
			    (one.kind == INSTRUCTION_JUMP &&
			     !die_has_address(function, one.target)) ||
			    (names_result(one.operands, HALF_FIRST) &&
			     !g_str_has_prefix(one.mnemonic, "nop")))
				return true;
	return false;
}

static enum result_fate ask_callers(debug_info *info, uint64_t entry, enum half half,
				    unsigned depth)
{
	const struct elf_section *section = elf_file_section_at(debug_info_code(info), entry);
	if (!section)
		return RESULT_IN_DOUBT;
	uint64_t low = entry - MIN(entry - section->address, CALLERS_WITHIN);
	struct bytes text = elf_file_bytes_at(debug_info_code(info), low);
	enum result_fate fate = RESULT_IN_DOUBT;
	for (size_t at = 0; at + CALL_SIZE <= MIN(text.size, entry - low + CALLERS_WITHIN); at++) {
		if (text.data[at] != OPCODE_CALL && text.data[at] != OPCODE_JUMP)
			continue;
		struct reader distance = reader_start(text, at + 1);
		uint64_t after = low + at + CALL_SIZE;
		struct die caller;
		if (after + (uint64_t)reader_int(&distance, CALL_SIZE - 1) != entry ||
		    !debug_info_function_at(info, low + at, &caller))
			continue;
		if (text.data[at] == OPCODE_CALL
			    ? is_read_from(info, &caller, after, half, depth)
			    : half == HALF_FIRST && !die_has_address(&caller, entry) &&
				      hands_over(info, &caller, depth))
			return RESULT_KEPT;
		if (half == HALF_FIRST || text.data[at] == OPCODE_CALL)
			fate = RESULT_DROPPED;
	}
	return fate;
}

/* GCC renames a function whose interface it changes. LLVM changes any local one in place. */
static enum result_fate fate_of(debug_info *info, const struct die *function, unsigned depth)
{
	const symbol_table *symbols = debug_info_symbols(info);
	struct site entry;
	const struct symbol *symbol = site_at_entry(info, function, function, &entry)
					      ? symbol_table_at(symbols, entry.address)
					      : NULL;
	if (!symbol)
		return RESULT_KEPT;
	bool is_clone = strstr(symbol_name(symbols, symbol), ".isra.");
	if (!is_clone && (!unit_is_from_clang(function->unit) || symbol->binding != SYMBOL_LOCAL ||
			  function_looks_unoptimized(function)))
		return RESULT_KEPT;
	if (debug_info_arch(info)->machine != EM_X86_64)
		return RESULT_IN_DOUBT;
	if (!may_write_result(info, function))
		return RESULT_DROPPED;
	enum result_fate fate = ask_callers(info, entry.address, HALF_FIRST, depth);
	/* What is called only through pointers keeps its interface. */
	return fate == RESULT_IN_DOUBT && !is_clone ? RESULT_KEPT : fate;
}

enum result_fate result_fate_of(debug_info *info, const struct die *function)
{
	return fate_of(info, function, 0);
}

enum result_fate result_second_register_fate(debug_info *info, uint64_t entry)
{
	return ask_callers(info, entry, HALF_SECOND, 0);
}
