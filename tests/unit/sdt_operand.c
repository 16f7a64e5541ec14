#include "elf/sdt_operand.h"

/* For a marker at 0x1000, in a file with `depth` at 0x4000. A "-" is an operand with no fetch. */
static const struct {
	unsigned machine;
	const char *arguments;
	const char *fetches;
} cases[] = {
	{ EM_X86_64, "-4@%edi 8@%r8 1@%sil -2@%r9w", "%di:s32 %r8:u64 %si:u8 %r9:s16" },
	{ EM_X86_64, "%rax %ebx", "%ax:s64 %bx:s32" },
	{ EM_X86_64, "1@%ah -1@%bh", "%ax:b8@8/16 -" },
	{ EM_X86_64, "-4@-28(%rsp) 8@(%rax) 8f@0x10(%rbp)",
	  "-28(%sp):s32 +0(%ax):u64 +16(%bp):x64" },
	{ EM_X86_64, "-4@$5 -8@$-6", "\\5:s32 \\-6:s64" },
	{ EM_X86_64, "-4@depth(%rip) 4@8+depth(%rip)", "+12288(%ip):s32 +12296(%ip):u32" },
	{ EM_X86_64, "4@depth(%rdi) 8@$depth 4@gone(%rip)", "+16384(%di):u32 \\16384:u64 -" },
	{ EM_X86_64, "8@(%rax,%rdx,8) 8f@%xmm0 4@%fs:x@tpoff 16@(%rax) 8f@.LC0(%rip)",
	  "- - - - -" },
	{ EM_386, "4@depth@GOTOFF(%ebx) -8@%eax 4@8(%esp)", "+12288(%ip):u32 - +8(%sp):u32" },
	{ EM_AARCH64, "8@x3 -4@[sp, 12] 8@[x8] -4@5", "%x3:u64 +12(%sp):s32 +0(%x8):u64 \\5:s32" },
	{ EM_AARCH64, "4@[x0, #:lo12:depth] 8@[x0, x1, lsl 3] 8f@v0", "+12288(%pc):u32 - -" },
	{ EM_AARCH64, "x1 [sp, 8]", "%x1:s64 +8(%sp):s64" },
	{ EM_X86_64, "", "" },
};

static void test_fetches(void)
{
	symbol_builder *builder = symbol_builder_new();
	symbol_builder_add(builder, "depth", (struct symbol){ 0x4000, 4, .kind = SYMBOL_VARIABLE });
	g_autoptr(symbol_table) symbols = symbol_builder_finish(builder);

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		unsigned machine = cases[i].machine;
		g_autoptr(GArray) operands = sdt_operands_parse(machine, cases[i].arguments, NULL);
		g_autoptr(GString) got = g_string_new(NULL);
		for (guint at = 0; at < operands->len; at++) {
			const struct sdt_operand *one =
				&g_array_index(operands, struct sdt_operand, at);
			g_autofree char *fetch =
				sdt_operand_fetch(one, machine, symbols, 0x1000, NULL);
			if (fetch)
				g_string_append_printf(got, "%s:%s ", fetch, sdt_operand_type(one));
			else
				g_string_append(got, "- ");
		}
		g_assert_cmpstr(g_strchomp(got->str), ==, cases[i].fetches);
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/sdt/fetches", test_fetches);
	return g_test_run();
}
