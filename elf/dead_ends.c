#include "elf/dead_ends.h"

#include "elf/got.h"

enum {
	FUNCTION_BYTES_MOST = 16 << 10
};

struct dead_ends {
	elf_file *file;
	const symbol_table *symbols;
	got *got;
	GHashTable *verdicts; /* By the address of a function. */
};

/* Of the C, C++ and Rust runtimes. */
static const char *const imports_that_stay_away[] = {
	"abort",
	"exit",
	"_exit",
	"_Exit",
	"quick_exit",
	"pthread_exit",
	"thrd_exit",
	"err",
	"errx",
	"verr",
	"verrx",
	"longjmp",
	"_longjmp",
	"siglongjmp",
	"__longjmp_chk",
	"__assert_fail",
	"__assert_perror_fail",
	"__stack_chk_fail",
	"_Unwind_Resume",
	"__cxa_throw*",
	"__cxa_rethrow",
	"__cxa_bad_*",
	"_ZSt9terminatev",
	"_ZSt??__throw_*",
	"_*4core9panicking*",
};

dead_ends *dead_ends_new(elf_file *file, const symbol_table *symbols)
{
	dead_ends *ends = g_new(dead_ends, 1);
	*ends = (dead_ends){ file, symbols, got_read(file), g_hash_table_new(NULL, NULL) };
	return ends;
}

void dead_ends_free(dead_ends *ends)
{
	if (!ends)
		return;
	got_free(ends->got);
	g_hash_table_unref(ends->verdicts);
	g_free(ends);
}

/* One that calls nothing may be a placeholder, which is overwritten before it runs. */
static bool has_no_way_out(const struct code *code)
{
	struct instruction one = { 0 };
	bool calls = false;
	for (size_t at = 0; at < code->bytes.size; at += one.size) {
		if (!instruction_decode(code, at, &one, NULL) || one.kind == INSTRUCTION_UNKNOWN ||
		    instruction_leaves(code, &one))
			return false;
		calls |= one.kind == INSTRUCTION_CALL;
	}
	struct bytes last = { code->bytes.data + (one.address - code->address), one.size };
	return calls && (one.kind == INSTRUCTION_CALL || one.kind == INSTRUCTION_JUMP ||
			 instruction_is_trap(code->machine, last));
}

static bool function_stays_away(const dead_ends *ends, uint64_t address)
{
	const struct symbol *symbol = symbol_table_at(ends->symbols, address);
	struct code code = { elf_file_header(ends->file)->e_machine, address,
			     elf_file_bytes_at(ends->file, address) };
	if (!symbol || symbol->address != address || !symbol->size ||
	    symbol->size > MIN(code.bytes.size, FUNCTION_BYTES_MOST))
		return false;
	code.bytes.size = symbol->size;
	return has_no_way_out(&code);
}

bool dead_ends_include(dead_ends *ends, uint64_t target, uint64_t slot)
{
	struct got_slot callee =
		target ? got_slot_of_stub(ends->got, target) : got_slot_at(ends->got, slot);
	if (callee.name && !callee.address) {
		for (size_t i = 0; i < G_N_ELEMENTS(imports_that_stay_away); i++)
			if (g_pattern_match_simple(imports_that_stay_away[i], callee.name))
				return true;
		return false;
	}
	uint64_t address = callee.address ? callee.address : target;
	void *verdict;
	if (!g_hash_table_lookup_extended(ends->verdicts, GSIZE_TO_POINTER(address), NULL,
					  &verdict)) {
		verdict = GINT_TO_POINTER(function_stays_away(ends, address));
		g_hash_table_insert(ends->verdicts, GSIZE_TO_POINTER(address), verdict);
	}
	return verdict;
}
