/* Values followed through x86-64 code, against what this processor makes of the same code. */
#include "code/origins.h"

#include <elf.h>

#include "elf/disassembler.h"
#include "elf/instruction.h"

#if defined(__x86_64__)
/* Each takes two numbers and leaves its result in %rax. It ends at its first `ret`. */
#define FUNCTION(name, text)                                                                       \
	uint64_t name(uint64_t left, uint64_t right);                                              \
	__asm__(".pushsection .text\n" #name ": " text "; ret\n.popsection")
#define FLAGS "; pushf; pop %rax"

FUNCTION(spills, "mov $-22,%ecx; push %rcx; mov %edi,%ecx; mov %rcx,-8(%rsp); pop %rdx;"
		 "movslq %edx,%rax");
FUNCTION(mixes, "lea 3(%rdi,%rsi,4),%rax; xor %esi,%eax; sub $9,%rax; or %rdi,%rax; cltq");
FUNCTION(masks, "xor %ecx,%ecx; cmp %rsi,%rdi; sbb %eax,%eax; and $-14,%eax");
FUNCTION(compares, "cmp %esi,%edi" FLAGS);
FUNCTION(adds, "add %rsi,%rdi" FLAGS);
FUNCTION(tests, "test %sil,%dil" FLAGS);

typedef uint64_t (*function)(uint64_t left, uint64_t right);

static const uint64_t numbers[] = { 0,		1,	   22,	      0x80, 0x7fffffff,
				    0x80000000, INT64_MAX, INT64_MIN, -22,  -1 };

/* Up to the `ret`, or a `pushf`. */
static void follow(struct origins *state, function run, uint64_t left, uint64_t right)
{
	enum {
		STACK = 0x7000,
		PUSHF = 0x9c,
		RET = 0xc3
	};
	uint64_t registers[X86_REGISTERS] = { [X86_SP] = STACK };
	registers[argument_registers[0]] = left;
	registers[argument_registers[1]] = right;
	origins_init(state, STACK);
	origins_observe(state, registers);
	const uint8_t *at;
	memcpy(&at, &run, sizeof(at));
	for (guint step = 0; *at != RET && *at != PUSHF; step++) {
		struct code code = { EM_X86_64, 0, { at, 15 } };
		struct instruction one;
		struct x86_operation operation;
		g_assert_true(instruction_decode(&code, 0, &one, NULL));
		g_assert_true(disassembler_read_operation(&code, &operation));
		origins_apply(state, &operation, step, false);
		at += one.size;
	}
}

static void test_numbers_and_flags(void)
{
	const uint64_t arithmetic = 0x8c5; /* CF, PF, ZF, SF and OF. */
	const function setters[] = { compares, adds, tests };
	struct origins state;
	for (size_t i = 0; i < G_N_ELEMENTS(numbers) * G_N_ELEMENTS(numbers); i++) {
		uint64_t left = numbers[i / G_N_ELEMENTS(numbers)],
			 right = numbers[i % G_N_ELEMENTS(numbers)];
		follow(&state, mixes, left, right);
		g_assert_true(origin_is(&state.registers[X86_AX], mixes(left, right), 8));
		for (size_t k = 0; k < G_N_ELEMENTS(setters); k++) {
			follow(&state, setters[k], left, right);
			g_assert_true(state.knows_flags);
			g_assert_cmphex(state.flags, ==, setters[k](left, right) & arithmetic);
		}
	}
}

static void test_origins(void)
{
	struct origins state;
	const struct origin *result = &state.registers[X86_AX];
	follow(&state, spills, 1, 2);
	g_assert_cmpint(result->kind, ==, ORIGIN_CONSTANT);
	g_assert_cmpuint(result->step, ==, 0);
	g_assert_true(origin_is(result, spills(1, 2), 8));

	/* A probe that reads something else takes the origin away. */
	origins_observe(&state, (uint64_t[X86_REGISTERS]){ [X86_AX] = 5 });
	g_assert_cmpint(result->kind, ==, ORIGIN_UNKNOWN);

	follow(&state, masks, 1, 2);
	g_assert_cmpint(result->kind, ==, ORIGIN_TEST);
	g_assert_cmpuint(result->step, ==, 1);
}
#endif

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
#if defined(__x86_64__)
	g_test_add_func("/origins/numbers-and-flags", test_numbers_and_flags);
	g_test_add_func("/origins/origins", test_origins);
#endif
	return g_test_run();
}
