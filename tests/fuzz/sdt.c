/* Whatever a marker's note holds, each operand becomes a sound fetch or a reason. */
#include "elf/sdt.h"
#include "elf/sdt_operand.h"
#include "tests/fuzz/fuzz.h"
#include "tracefs/check.h"

static void check_operands(const char *arguments, unsigned machine, const char *arch)
{
	symbol_builder *builder = symbol_builder_new();
	symbol_builder_add(builder, "depth", (struct symbol){ 0x4010, 4, .kind = SYMBOL_VARIABLE });
	g_autoptr(symbol_table) symbols = symbol_builder_finish(builder);
	g_autoptr(probe_def) def = probe_def_new(PROBE_USER);
	struct tracefs_features features = tracefs_features_default(arch);

	g_autoptr(GArray) operands = sdt_operands_parse(machine, arguments, NULL);
	for (guint i = 0; operands && i < operands->len; i++) {
		const struct sdt_operand *operand = &g_array_index(operands, struct sdt_operand, i);
		g_autoptr(GError) error = NULL;
		g_autofree char *fetch =
			sdt_operand_fetch(operand, machine, symbols, 0x1130, &error);
		g_assert_true(!fetch != !error);
		if (!fetch)
			continue;
		struct fetch_argument argument = { "arg", fetch,
						   (char *)sdt_operand_type(operand) };
		probe_def_check_argument(def, &argument, &features, &error);
		g_assert_no_error(error);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);
	check_operands(text, EM_X86_64, "x86_64");
	check_operands(text, EM_AARCH64, "aarch64");

	for (unsigned address_size = 4; address_size <= 8; address_size += 4) {
		g_autoptr(GArray) notes =
			sdt_notes_parse((struct bytes){ data, size }, address_size, 0x2000, NULL);
		for (guint i = 0; notes && i < notes->len; i++)
			check_operands(g_array_index(notes, struct sdt_note, i).arguments, EM_386,
				       "x86_64");
	}
	return 0;
}
