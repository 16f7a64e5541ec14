/* Prints what the elf layer makes of a file, for tests to compare with binutils and the kernel. */
#include <inttypes.h>
#include <stdio.h>

#include "elf/demangle.h"
#include "elf/file_symbols.h"
#include "elf/ifunc.h"
#include "elf/instruction.h"
#include "elf/kernel_text.h"
#include "elf/qualified_name.h"

static elf_file *file;
static symbol_table *symbols;
static kernel_text *text;

static struct code code_of(const struct symbol *symbol)
{
	struct code code = { elf_file_header(file)->e_machine, symbol->address,
			     elf_file_bytes_at(file, symbol->address) };
	code.bytes.size = MIN(code.bytes.size, symbol->size);
	return code;
}

static GArray *decode(const struct symbol *symbol)
{
	g_autoptr(GError) error = NULL;
	struct code code = code_of(symbol);
	GArray *instructions = instruction_decode_all(&code, &error);
	g_assert_no_error(error);
	return instructions;
}

/* The symbol, its signature, and whether its bare name and its key lead back to it. */
static void dump_name(const struct symbol *symbol)
{
	const char *mangled = symbol_name(symbols, symbol);
	g_autofree char *signature = demangle(mangled, DEMANGLE_SIGNATURE);
	g_autofree char *bare = demangle(mangled, DEMANGLE_NAME);
	if (!signature || !bare)
		return;
	g_autoptr(qualified_name) typed = qualified_name_parse(bare);
	g_autofree char *key = qualified_name_key(signature);
	g_autofree char *bare_key = qualified_name_key(bare);
	printf("%s\t%s\t%d\n", mangled, signature,
	       qualified_name_matches(typed, signature) && g_str_equal(key, bare_key) &&
		       demangle_sieve_passes(demangle_sieve_for(key, qualified_name_scope(typed)),
					     mangled));
}

static void dump_instructions(const struct symbol *symbol)
{
	static const char *const kinds[] = {
		"plain", "call", "return", "jump", "branch", "unknown"
	};
	g_autoptr(GArray) instructions = decode(symbol);
	for (guint i = 0; i < instructions->len; i++) {
		const struct instruction *one = &g_array_index(instructions, struct instruction, i);
		printf("%" PRIx64 " %u %s %" PRIx64 "\n", one->address, one->size, kinds[one->kind],
		       one->target);
	}
}

static void dump_refusals(const struct symbol *symbol)
{
	g_autoptr(GArray) instructions = decode(symbol);
	for (guint i = 0; i < instructions->len; i++) {
		const struct instruction *one = &g_array_index(instructions, struct instruction, i);
		printf("%s %" PRIu64 " %" PRIx64 " %s\n", symbol_name(symbols, symbol),
		       one->address - symbol->address, one->address,
		       kprobe_refusal_name(kernel_text_check(text, one->address)));
	}
}

static void dump_implementations(const struct symbol *symbol)
{
	if (symbol->kind != SYMBOL_IFUNC)
		return;
	g_autoptr(GArray) found = ifunc_implementations(file, symbols, symbol, NULL);
	printf("%s", symbol_name(symbols, symbol));
	for (guint i = 0; found && i < found->len; i++)
		printf(" %" PRIx64, g_array_index(found, uint64_t, i));
	printf("\n");
}

static const struct {
	const char *name;
	void (*dump)(const struct symbol *symbol);
} modes[] = {
	{ "names", dump_name },
	{ "instructions", dump_instructions },
	{ "refusals", dump_refusals },
	{ "ifuncs", dump_implementations },
};

/* MODE FILE [FUNCTION...]: every function, or those named. */
int main(int argc, char **argv)
{
	size_t mode = 0;
	while (argc > 2 && mode < G_N_ELEMENTS(modes) && !g_str_equal(argv[1], modes[mode].name))
		mode++;
	g_assert_true(argc > 2 && mode < G_N_ELEMENTS(modes));
	g_autoptr(GError) error = NULL;
	file = elf_file_open(argv[2], &error);
	g_assert_no_error(error);
	symbols = symbol_table_read(file, NULL);
	text = kernel_text_new(file, NULL, symbols);

	for (int i = 3; i < argc; i++)
		if (symbol_table_find(symbols, argv[i]))
			modes[mode].dump(symbol_table_find(symbols, argv[i]));
	for (size_t i = 0; argc == 3 && i < symbol_table_count(symbols); i++)
		if (symbol_table_get(symbols, i)->kind <= SYMBOL_IFUNC)
			modes[mode].dump(symbol_table_get(symbols, i));
	return 0;
}
