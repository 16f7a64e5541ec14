/*
 * Has the kernel run generated code, and compares what it does with kp's own evaluators.
 * Usage: bytecode-driver COMMAND SEED
 *   simplify  compares the constructors and the evaluator with plain C; it loads no BPF
 *   edges     each operator on each pair of edge values, in registers and as constants
 *   trees     random trees, as they are and simplified, in programs that may sleep and may not
 *   filters   random filters
 *   limits    loads kp's real programs with as much code as the generator takes
 * It prints each difference, and then how many results there were of each kind.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/glob.h"
#include "bpf/assembler.h"
#include "bpf/splice.h"
#include "tests/vm/random_trees.h"

enum {
	MAX_DIFFERENCES = 5,
	LOG_BYTES = 4096,
	LOG_STATISTICS = 4,
	FILTER_FIELDS = 8,
};

/* The one value of a map that is mapped here too. */
struct shared {
	struct machine machine;
	uint64_t piece, own_address;
};

static struct shared *shared;
static int shared_map;
static uint64_t results[DATUM_MISSING + 1], passes, differences;

static void need(bool holds, const char *what)
{
	if (holds)
		return;
	fprintf(stderr, "%s: %s\n", what, g_strerror(errno));
	exit(1);
}

static void note_difference(void)
{
	putchar('\n');
	if (++differences == MAX_DIFFERENCES)
		exit(1);
}

static void compare(const expr *tree, const char *who, struct outcome got, struct outcome wanted)
{
	results[wanted.state]++;
	if (got.state == wanted.state && got.number == wanted.number)
		return;
	printf("%s has %#" PRIx64 " in state %d, not %#" PRIx64 " in state %d, for", who,
	       got.number, got.state, wanted.number, wanted.state);
	print_tree(tree);
	note_difference();
}

static void check_simplification(void)
{
	static struct machine machine = { .kernel_memory = UINT64_C(0xffffc90000000000) };
	fill_memory(&machine);
	for (unsigned i = 0; i < 60000; i++) {
		const expr *raw = random_tree(2 + i % 12), *simple = simplified(raw);
		for (int turn = 0; turn < 4; turn++) {
			fill_registers(&machine);
			struct outcome wanted = by_plain_c(raw, &machine);
			compare(raw, "the evaluator", by_evaluator(raw, &machine), wanted);
			compare(raw, "the simpler tree", by_plain_c(simple, &machine), wanted);
		}
	}
}

/* A program that tells where the kernel has `shared`, and calls the generated function. */
static int load_runner(const generator *code, bool may_sleep)
{
	g_autoptr(GArray) out = assembler_new();
	g_autoptr(GArray) generated = generator_link(code, may_sleep);
	const struct bpf_insn address[2] = { { BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE,
					       .imm = shared_map } };
	const struct bpf_insn call[2] = {
		{ BPF_JMP | BPF_CALL, .src_reg = BPF_PSEUDO_CALL, .imm = 1 }, { BPF_JMP | BPF_EXIT }
	};
	g_array_append_vals(out, address, 2);
	emit_store(out, BPF_DW, BPF_REG_1, offsetof(struct shared, own_address), BPF_REG_1);
	emit_load(out, BPF_DW, BPF_REG_2, BPF_REG_1, offsetof(struct shared, piece));
	g_array_append_vals(out, call, 2);
	g_array_append_vals(out, generated->data, generated->len);

	char log[LOG_BYTES] = "";
	LIBBPF_OPTS(bpf_prog_load_opts, options, .prog_flags = may_sleep ? BPF_F_SLEEPABLE : 0,
		    .log_buf = log, .log_size = sizeof(log), .log_level = LOG_STATISTICS);
	int program =
		bpf_prog_load(may_sleep ? BPF_PROG_TYPE_SYSCALL : BPF_PROG_TYPE_RAW_TRACEPOINT,
			      NULL, "GPL", (struct bpf_insn *)out->data, out->len, &options);
	need(program >= 0, log);
	return program;
}

static unsigned run_piece(int program, unsigned piece)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);
	shared->piece = piece;
	need(!bpf_prog_test_run_opts(program, &options), "cannot run the program");
	return options.retval;
}

static void set_up_memory(void)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
	shared_map =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(int), sizeof(*shared), 1, &options);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, shared_map, 0);
	need(shared != MAP_FAILED, "cannot make a map");
	void *page = mmap((void *)USER_MEMORY, MEMORY_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	need(page != MAP_FAILED, "cannot map a page");
	g_autoptr(generator) nothing = generator_new();
	run_piece(load_runner(nothing, false), 0);
	shared->machine.kernel_memory = shared->own_address + offsetof(struct machine, memory);
	fill_memory(&shared->machine);
	memcpy(page, shared->machine.memory, MEMORY_BYTES);
}

/* A piece that puts each of @trees into the slot of its index. */
static unsigned add_trees(generator *code, const expr *const *trees, unsigned count, GError **error)
{
	g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct assignment));
	for (unsigned i = 0; i < count; i++) {
		struct assignment one = { offsetof(struct hit_scratch, slots) +
						  i * sizeof(struct slot),
					  .kind = i % 2, .value = trees[i] };
		g_array_append_val(list, one);
	}
	return generator_add_assignments(code, list, error);
}

static void check_piece(int program, unsigned piece, const expr *const *trees, unsigned count)
{
	struct machine *machine = &shared->machine;
	machine->has_strayed = false;
	for (unsigned i = 0; i < count; i++)
		by_plain_c(trees[i], machine);
	if (machine->has_strayed)
		return;
	memset(machine->hit.slots, 0xff, count * sizeof(struct slot));
	run_piece(program, piece);
	for (unsigned i = 0; i < count; i++) {
		const struct slot *slot = &machine->hit.slots[i];
		bool is_read = slot->state == DATUM_READ;
		g_assert_true(slot->kind == (is_read ? i % 2 : SLOT_NUMBER) && !slot->size);
		compare(trees[i], "BPF",
			(struct outcome){ slot->state, is_read ? slot->number : 0 },
			by_evaluator(trees[i], machine));
	}
}

static void check_edges(void)
{
	static const uint64_t edges[] = { 0,
					  1,
					  2,
					  63,
					  64,
					  65,
					  INT32_MAX,
					  1U << 31,
					  UINT32_MAX,
					  1ULL << 32,
					  INT64_MAX,
					  1ULL << 63,
					  -(1ULL << 31),
					  -2ULL,
					  -1ULL };
	enum {
		EDGES = G_N_ELEMENTS(edges),
		OPERATORS = (EXPR_LESS - EXPR_ADD + 1) * 2,
	};
	const expr *trees[EDGES + 1][OPERATORS];
	unsigned pieces[EDGES + 1];
	g_autoptr(generator) code = generator_new();
	for (unsigned row = 0; row <= EDGES; row++) {
		const expr *right = row < EDGES ? raw_leaf(EXPR_CONSTANT, edges[row])
						: raw_leaf(EXPR_REGISTER, 1);
		for (unsigned i = 0; i < OPERATORS; i++)
			trees[row][i] = raw_node(
				(expr){ .op = EXPR_ADD + i / 2,
					.is_signed = i % 2,
					.operands = { raw_leaf(EXPR_REGISTER, 0), right } });
		pieces[row] = add_trees(code, trees[row], OPERATORS, NULL);
	}
	int program = load_runner(code, false);
	for (unsigned i = 0; i < EDGES * EDGES; i++) {
		shared->machine.hit.registers[0] = edges[i / EDGES];
		shared->machine.hit.registers[1] = edges[i % EDGES];
		check_piece(program, pieces[i % EDGES], trees[i % EDGES], OPERATORS);
		check_piece(program, pieces[EDGES], trees[EDGES], OPERATORS);
	}
}

static void check_trees(unsigned count, bool may_sleep)
{
	g_autoptr(generator) code = generator_new();
	g_autofree const expr **trees = g_new(const expr *, (size_t)count * 2);
	g_autofree unsigned *pieces = g_new(unsigned, count);
	for (size_t i = 0; i < count; i++) {
		const expr **pair = trees + i * 2;
		pair[0] = i < 2 ? random_chain(MAX_EXPR_NODES / 2 - 1, (int)i)
				: random_tree(i > 2 ? 1 + i % 14 : MAX_EXPR_NODES / 2);
		pair[1] = simplified(pair[0]);
		pieces[i] = add_trees(code, pair, 2, NULL);
		g_assert_true(pieces[i]);
	}
	int program = load_runner(code, may_sleep);
	for (int turn = 0; turn < 40; turn++) {
		fill_registers(&shared->machine);
		for (size_t i = 0; i < count; i++)
			check_piece(program, pieces[i], trees + i * 2, 2);
	}
}

/* Two share a name, and a filter may also test "z", which none has. */
static const struct field filter_fields[FILTER_FIELDS] = {
	{ "a", .type = { VALUE_INTEGER, 64, true } },
	{ "b", .type = { VALUE_INTEGER, 64 } },
	{ "c", .type = { VALUE_INTEGER, 8, true } },
	{ "c", .type = { VALUE_INTEGER, 32 } },
	{ "d", .type = { VALUE_HEX, 64, .errno_rule = ERRNO_NEGATIVE } },
	{ "e", .type = { VALUE_FLOAT, 32 } },
	{ "f", .type = { VALUE_FLOAT, 64 } },
	{ "s", .type = { VALUE_TEXT } },
};
static const unsigned filter_slots[FILTER_FIELDS] = { 3, 0, MAX_TABLE_SLOTS - 1, 7, 1, 9, 2, 5 };
static const char *const texts[] = { "", "a", "ab", "b*" };

static void append_filter(GString *out, unsigned depth)
{
	static const char *const marks[] = { "==", "!=", "<", "<=", ">", ">=", "&" };
	if (!depth && !random_below(6)) {
		g_string_append_printf(out, "s %s '%s'", random_below(2) ? "~" : "!=",
				       texts[random_below(G_N_ELEMENTS(texts))]);
	} else if (!depth) {
		g_string_append_printf(out, "%c ", "abcdefz"[random_below(7)]);
		g_string_append(out, marks[random_below(G_N_ELEMENTS(marks))]);
		g_string_append_printf(out, random_below(2) ? " %" PRId64 : " %" PRIu64,
				       random_number());
	} else {
		g_string_append(out, random_below(3) ? "(" : "!(");
		for (unsigned more = random_below(4);; more--) {
			append_filter(out, random_below(depth));
			if (!more)
				break;
			g_string_append(out, random_below(2) ? " && " : " || ");
		}
		g_string_append_c(out, ')');
	}
}

/* NULL for the few that are refused, such as "b < 0". */
static predicate *bind_filter(const char *text)
{
	g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(struct field));
	g_array_append_vals(fields, filter_fields, FILTER_FIELDS);
	g_autoptr(predicate) parsed = predicate_parse(text, NULL);
	return predicate_bind(parsed, fields, NULL);
}

/* Here a string is its index in `texts`. */
static struct datum read_slot(G_GNUC_UNUSED void *data, unsigned field)
{
	const struct slot *slot = &shared->machine.hit.slots[filter_slots[field]];
	const char *text = texts[slot->number % G_N_ELEMENTS(texts)];
	return (struct datum){ &filter_fields[field].type,
			       slot->state,
			       slot->number,
			       { (const uint8_t *)text, strlen(text) } };
}

static void check_filter(int program, unsigned piece, const predicate *bound, const char *text)
{
	struct hit_scratch *hit = &shared->machine.hit;
	for (unsigned i = 0; i < FILTER_FIELDS; i++) {
		const struct value_type *type = &filter_fields[i].type;
		hit->slots[filter_slots[i]] =
			(struct slot){ extend_bits(random_number(), type->bits, type->is_signed),
				       random_below(4) ? DATUM_READ : random_below(DATUM_MISSING) };
	}
	g_autoptr(GPtrArray) tests = predicate_list_tests(bound);
	for (guint i = 0, strings = 0; i < tests->len; i++) {
		const struct bound_test *test = &((const predicate *)tests->pdata[i])->test;
		if (test->glob)
			hit->matches[strings++] = glob_match(
				test->glob, (const char *)read_slot(NULL, test->field).text.data);
	}
	hit->tested_fault = false;
	struct predicate_input input = { read_slot };
	bool holds = predicate_match(bound, &input), has_fault = input.states >> DATUM_FAULT & 1;
	results[has_fault ? DATUM_FAULT : DATUM_READ]++;
	passes += holds;
	if (run_piece(program, piece) == holds && hit->tested_fault == has_fault)
		return;
	printf("BPF differs on %s", text);
	note_difference();
}

static void check_filters(void)
{
	enum {
		COUNT = 400
	};
	g_autoptr(generator) code = generator_new();
	struct {
		GString *text;
		predicate *bound;
		unsigned piece;
	} filters[COUNT] = { 0 };
	for (unsigned i = 0; i < COUNT; i++) {
		filters[i].text = g_string_new(NULL);
		while (!filters[i].bound) {
			append_filter(g_string_truncate(filters[i].text, 0), i % 5);
			filters[i].bound = bind_filter(filters[i].text->str);
		}
		filters[i].piece = generator_add_filter(code, filters[i].bound, filter_slots, NULL);
	}
	int program = load_runner(code, false);
	for (unsigned i = 0; i < COUNT; i++) {
		for (int turn = 0; turn < 40; turn++)
			check_filter(program, filters[i].piece, filters[i].bound,
				     filters[i].text->str);
		predicate_free(filters[i].bound);
		g_string_free(filters[i].text, TRUE);
	}
}

/* Each of these adds a piece that grows with @size. */
typedef unsigned (*piece_maker)(generator *code, unsigned size, GError **error);

static unsigned add_long_filter(generator *code, unsigned size, GError **error)
{
	g_autoptr(GString) text = g_string_new("a == 0");
	for (unsigned i = 0; i < size; i++)
		g_string_append_printf(text, " %s f != %u", i % 3 ? "&&" : "||", i);
	g_autoptr(predicate) bound = bind_filter(text->str);
	return generator_add_filter(code, bound, filter_slots, error);
}

static unsigned add_deep_tree(generator *code, unsigned size, GError **error)
{
	g_random_set_seed(1); /* So that a longer chain goes on from a shorter one. */
	return add_trees(code, (const expr *[]){ random_chain(size, 1) }, 1, error);
}

static void add_largest(generator *code, piece_maker add)
{
	unsigned size = 0;
	for (unsigned step = 1 << 12; step; step /= 2) {
		g_autoptr(generator) scratch = generator_new();
		size += add(scratch, size + step, NULL) ? step : 0;
	}
	g_autoptr(GError) error = NULL;
	g_assert_true(add(code, size, NULL) && !add(code, size + 1, &error));
	printf("at %u: %s\n", size + 1, error->message);
}

/* As for `p->next->count` and `n < 0`, where no two sites have them in the same place. */
static unsigned add_site(generator *code, unsigned number, GError **error)
{
	const expr *next = expr_load(expr_register(0, number), 8, SPACE_DEFAULT);
	const expr *trees[] = {
		expr_extend(expr_load(expr_offset(next, 12), 4, SPACE_DEFAULT), 32, true),
		expr_signed(EXPR_LESS, expr_leaf(EXPR_ENTRY_REGISTER, 1), expr_constant(0)),
	};
	return add_trees(code, trees, G_N_ELEMENTS(trees), error);
}

static void check_limits(void)
{
	g_autoptr(generator) code = generator_new();
	g_autoptr(GError) error = NULL;
	add_largest(code, add_long_filter);
	add_largest(code, add_deep_tree);
	unsigned sites = 0;
	while (add_site(code, sites, &error))
		sites++;
	printf("at %u: %s\n", sites + 1, error->message);
	g_clear_error(&error);

	struct bpf_object *object = splice_open(NULL);
	library_use_program(object, "on_probe");
	int status = splice_load(object, code, (struct session_calls){ 0 });
	if (status) {
		error_set_errno(&error, -status, "the kernel refuses the programs");
		library_hint(&error);
		printf("%s", error->message);
		note_difference();
	}
	bpf_object__close(object);
}

int main(int argc, char **argv)
{
	need(argc == 3, "usage: bytecode-driver COMMAND SEED");
	const char *command = argv[1];
	g_random_set_seed((guint32)g_ascii_strtoull(argv[2], NULL, 10));
	if (g_str_equal(command, "simplify"))
		check_simplification();
	else
		set_up_memory();
	if (g_str_equal(command, "edges"))
		check_edges();
	/* In several programs, since the time to verify one grows faster than its length. */
	for (int i = 0; i < 8 && g_str_equal(command, "trees"); i++)
		check_trees(80, i % 4 == 3);
	if (g_str_equal(command, "filters"))
		check_filters();
	if (g_str_equal(command, "limits"))
		check_limits();
	printf("{\"read\":%" PRIu64 ",\"fault\":%" PRIu64 ",\"unavailable\":%" PRIu64
	       ",\"unseen\":%" PRIu64 ",\"passes\":%" PRIu64 "}\n",
	       results[DATUM_READ], results[DATUM_FAULT], results[DATUM_UNAVAILABLE],
	       results[DATUM_UNSEEN], passes);
	return differences > 0;
}
