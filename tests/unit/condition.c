/* The conditions of x86 branches, against what this processor makes of the same flags. */
#include "code/condition.h"

#include <elf.h>

#if defined(__x86_64__)
/* The sixteen conditions in the order of their opcodes, as the bits of a number. */
static unsigned ask_processor(uint64_t flags)
{
	uint8_t holds[16];
	__asm__("lea -128(%%rsp), %%rsp; push %1; popf; lea 128(%%rsp), %%rsp\n"
		"seto 0(%2); setno 1(%2); setb 2(%2); setae 3(%2)\n"
		"sete 4(%2); setne 5(%2); setbe 6(%2); seta 7(%2)\n"
		"sets 8(%2); setns 9(%2); setp 10(%2); setnp 11(%2)\n"
		"setl 12(%2); setge 13(%2); setle 14(%2); setg 15(%2)"
		: "=m"(holds)
		: "r"(flags), "r"(holds)
		: "cc");
	unsigned all = 0;
	for (unsigned i = 0; i < G_N_ELEMENTS(holds); i++)
		all |= (unsigned)holds[i] << i;
	return all;
}

static void check_branch(struct bytes bytes, uint64_t flags, bool is_taken)
{
	struct condition taken, passed;
	g_assert_true(condition_of_branch(EM_X86_64, bytes, true, &taken));
	g_assert_true(condition_of_branch(EM_X86_64, bytes, false, &passed));
	g_assert_cmpint(bit_test_holds(taken.test, flags), ==, is_taken);
	g_assert_cmpint(bit_test_holds(passed.test, flags), ==, !is_taken);
}

static void test_x86(void)
{
	const uint64_t arithmetic = 0x8c5; /* CF, PF, ZF, SF and OF. */
	for (uint64_t flags = 0; flags <= arithmetic; flags++) {
		for (uint8_t code = 0; code < 16 && !(flags & ~arithmetic); code++) {
			const uint8_t near[] = { 0x70 | code, 4 };
			const uint8_t far[] = { 0x0f, 0x80 | code, 4, 0, 0, 0 };
			bool is_taken = ask_processor(flags) >> code & 1;
			check_branch((struct bytes){ near, sizeof(near) }, flags, is_taken);
			check_branch((struct bytes){ far, sizeof(far) }, flags, is_taken);
		}
	}
}
#endif

static void test_others_have_none(void)
{
	static const uint8_t others[][2] = { { 0xeb, 4 }, { 0xe2, 4 }, { 0xc3, 0 } };
	struct condition condition;
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		g_assert_false(condition_of_branch(EM_X86_64, (struct bytes){ others[i], 2 }, true,
						   &condition));
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
#if defined(__x86_64__)
	g_test_add_func("/condition/x86", test_x86);
#endif
	g_test_add_func("/condition/others-have-none", test_others_have_none);
	return g_test_run();
}
