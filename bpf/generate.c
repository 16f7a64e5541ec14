#include "bpf/generate.h"

#include "base/error.h"
#include "bpf/assembler.h"

enum {
	HIT = BPF_REG_6,
	WORD_BYTES = 8,
	WORD_BITS = 64,
	LOADED = -WORD_BYTES, /* Where on the stack a load lands. */
	/*
	 * The most of a piece and of a group. A jump reaches 32,767 instructions, and the kernel's
	 * guards on divisions can make the code twice as long.
	 */
	MAX_PIECE_LENGTH = 16000,
	/* The verifier stops after a million steps, and takes some instructions more than once. */
	MAX_TOTAL_LENGTH = 250000,
	DISPATCH_LENGTH = 2, /* For each piece of a group. */
};

struct generator {
	GPtrArray *pieces; /* GBytes of instructions. The first has the number 1. */
	GHashTable *numbers;
	size_t length; /* Of all pieces. */
};

/* The state of compiling one assignment. */
struct context {
	label fault, unavailable, other; /* Where a value that cannot be had goes. */
	GHashTable *filled;		 /* From an expr to the offset of the slot that holds it. */
};

static int16_t in_slot(size_t slot, size_t member)
{
	return (int16_t)(slot + member);
}

/* How many operands have to wait at once while @tree is computed. */
static unsigned count_waiting(const expr *tree, GHashTable *filled)
{
	unsigned most = 0;
	if (g_hash_table_contains(filled, tree))
		return 0;
	for (int i = 0; i < MAX_EXPR_OPERANDS && tree->operands[i]; i++) {
		const expr *operand = tree->operands[i];
		bool has_left = i && tree->op != EXPR_SELECT && operand->op != EXPR_CONSTANT;
		unsigned count = count_waiting(operand, filled) + has_left;
		most = MAX(most, count);
	}
	return most;
}

static void call_reader(assembler *out, const expr *node, enum bpf_func_id helper)
{
	emit_register(out, BPF_MOV, BPF_REG_1, BPF_REG_10);
	emit_number(out, BPF_ADD, BPF_REG_1, LOADED);
	emit_number(out, BPF_MOV, BPF_REG_2, (int32_t)node->number);
	emit_call(out, helper);
}

/* On both processors the kernel has the upper half of the addresses. */
static void compile_load(assembler *out, const expr *node, struct context *context)
{
	label kernel = NULL, done = NULL;
	emit_register(out, BPF_MOV, BPF_REG_3, BPF_REG_0);
	emit_store_number(out, BPF_DW, BPF_REG_10, LOADED, 0);
	if (node->space == SPACE_DEFAULT)
		emit_jump_number(out, BPF_JSLT, BPF_REG_3, 0, &kernel);
	if (node->space != SPACE_KERNEL)
		call_reader(out, node, BPF_FUNC_probe_read_user);
	if (node->space == SPACE_DEFAULT)
		emit_goto(out, &done);
	place_label(out, &kernel);
	if (node->space != SPACE_USER)
		call_reader(out, node, BPF_FUNC_probe_read_kernel);
	place_label(out, &done);
	emit_jump_number(out, BPF_JNE, BPF_REG_0, 0, &context->fault);
	emit_load(out, BPF_DW, BPF_REG_0, BPF_REG_10, LOADED);
}

/* Makes @reg its own magnitude if @sign is all ones, and leaves it if that is 0; or the reverse. */
static void apply_sign(assembler *out, int reg, int sign)
{
	emit_register(out, BPF_XOR, reg, sign);
	emit_register(out, BPF_SUB, reg, sign);
}

static void take_sign(assembler *out, int reg, int sign)
{
	emit_register(out, BPF_MOV, sign, reg);
	emit_number(out, BPF_ARSH, sign, WORD_BITS - 1);
	apply_sign(out, reg, sign);
}

/* Before Linux 6.6, BPF divides only unsigned numbers. */
static void compile_division(assembler *out, const expr *node, struct context *context)
{
	emit_jump_number(out, BPF_JEQ, BPF_REG_1, 0, &context->unavailable);
	if (node->is_signed) {
		take_sign(out, BPF_REG_0, BPF_REG_2);
		take_sign(out, BPF_REG_1, BPF_REG_3);
	}
	emit_register(out, node->op == EXPR_DIVIDE ? BPF_DIV : BPF_MOD, BPF_REG_0, BPF_REG_1);
	if (node->is_signed && node->op == EXPR_DIVIDE)
		emit_register(out, BPF_XOR, BPF_REG_2, BPF_REG_3);
	if (node->is_signed)
		apply_sign(out, BPF_REG_0, BPF_REG_2);
}

/* The processor would use only the low bits of the count. */
static void compile_shift(assembler *out, const expr *node)
{
	label within = NULL;
	emit_jump_number(out, BPF_JLT, BPF_REG_1, WORD_BITS, &within);
	emit_number(out, BPF_MOV, BPF_REG_1, WORD_BITS - 1);
	if (!node->is_signed || node->op == EXPR_SHIFT_LEFT)
		emit_number(out, BPF_MOV, BPF_REG_0, 0);
	place_label(out, &within);
	int right = node->is_signed ? BPF_ARSH : BPF_RSH;
	emit_register(out, node->op == EXPR_SHIFT_LEFT ? BPF_LSH : right, BPF_REG_0, BPF_REG_1);
}

static void compile_comparison(assembler *out, const expr *node)
{
	label holds = NULL;
	int less = node->is_signed ? BPF_JSLT : BPF_JLT;
	emit_register(out, BPF_MOV, BPF_REG_2, BPF_REG_0);
	emit_number(out, BPF_MOV, BPF_REG_0, 1);
	emit_jump_register(out, node->op == EXPR_EQUAL ? BPF_JEQ : less, BPF_REG_2, BPF_REG_1,
			   &holds);
	emit_number(out, BPF_MOV, BPF_REG_0, 0);
	place_label(out, &holds);
}

/* r0 = r0 OP r1 */
static void compile_operator(assembler *out, const expr *node, struct context *context)
{
	static const int plain[] = {
		[EXPR_ADD] = BPF_ADD, [EXPR_SUBTRACT] = BPF_SUB, [EXPR_MULTIPLY] = BPF_MUL,
		[EXPR_AND] = BPF_AND, [EXPR_OR] = BPF_OR,	 [EXPR_XOR] = BPF_XOR
	};
	if (node->op == EXPR_DIVIDE || node->op == EXPR_MODULO)
		compile_division(out, node, context);
	else if (node->op == EXPR_SHIFT_LEFT || node->op == EXPR_SHIFT_RIGHT)
		compile_shift(out, node);
	else if (node->op == EXPR_EQUAL || node->op == EXPR_LESS)
		compile_comparison(out, node);
	else
		emit_register(out, plain[node->op], BPF_REG_0, BPF_REG_1);
}

static void compile(assembler *out, const expr *tree, int16_t spare, struct context *context);

/* The left operand goes first, as in expr_evaluate(): if both fail, its state is the result. */
static void compile_binary(assembler *out, const expr *node, int16_t spare, struct context *context)
{
	const expr *left = node->operands[0], *right = node->operands[1];
	compile(out, left, spare, context);
	if (right->op == EXPR_CONSTANT) {
		emit_constant(out, BPF_REG_1, right->number);
	} else {
		emit_store(out, BPF_DW, HIT, spare, BPF_REG_0);
		compile(out, right, (int16_t)(spare + WORD_BYTES), context);
		emit_register(out, BPF_MOV, BPF_REG_1, BPF_REG_0);
		emit_load(out, BPF_DW, BPF_REG_0, HIT, spare);
	}
	compile_operator(out, node, context);
}

static void compile_select(assembler *out, const expr *node, int16_t spare, struct context *context)
{
	label otherwise = NULL, done = NULL;
	compile(out, node->operands[0], spare, context);
	emit_jump_number(out, BPF_JEQ, BPF_REG_0, 0, &otherwise);
	compile(out, node->operands[1], spare, context);
	emit_goto(out, &done);
	place_label(out, &otherwise);
	compile(out, node->operands[2], spare, context);
	place_label(out, &done);
}

static void compile_slot(assembler *out, size_t slot, struct context *context)
{
	emit_load(out, BPF_B, BPF_REG_0, HIT, in_slot(slot, offsetof(struct slot, state)));
	emit_jump_number(out, BPF_JNE, BPF_REG_0, DATUM_READ, &context->other);
	emit_load(out, BPF_DW, BPF_REG_0, HIT, in_slot(slot, offsetof(struct slot, number)));
}

static void compile_leaf(assembler *out, const expr *leaf, struct context *context)
{
	size_t word = leaf->number * WORD_BYTES, slot = leaf->number * sizeof(struct slot);
	if (leaf->op == EXPR_ENTRY_REGISTER || leaf->op == EXPR_ENTRY_VALUE) {
		emit_load(out, BPF_DW, BPF_REG_0, HIT,
			  offsetof(struct hit_scratch, has_entry_registers));
		emit_jump_number(out, BPF_JEQ, BPF_REG_0, 0, &context->unavailable);
	}
	if (leaf->op == EXPR_CONSTANT)
		emit_constant(out, BPF_REG_0, leaf->number);
	else if (leaf->op == EXPR_REGISTER)
		emit_load(out, BPF_DW, BPF_REG_0, HIT,
			  in_slot(offsetof(struct hit_scratch, registers), word));
	else if (leaf->op == EXPR_ENTRY_REGISTER)
		emit_load(out, BPF_DW, BPF_REG_0, HIT,
			  in_slot(offsetof(struct hit_scratch, entry.registers), word));
	else if (leaf->op == EXPR_ENTRY_VALUE)
		compile_slot(out, offsetof(struct hit_scratch, entry.values) + slot, context);
	else
		compile_slot(out, offsetof(struct hit_scratch, inputs) + slot, context);
}

static void compile_unary(assembler *out, const expr *node, struct context *context)
{
	int32_t unused = WORD_BITS - (int32_t)node->number;
	if (node->op == EXPR_LOAD) {
		compile_load(out, node, context);
	} else if (node->op == EXPR_SWAP) {
		emit_swap(out, BPF_REG_0, (int32_t)node->number * CHAR_BIT);
	} else {
		emit_number(out, BPF_LSH, BPF_REG_0, unused);
		emit_number(out, node->is_signed ? BPF_ARSH : BPF_RSH, BPF_REG_0, unused);
	}
}

/* Leaves the value in r0. The hit's `operands` are free from the offset @spare on. */
static void compile(assembler *out, const expr *tree, int16_t spare, struct context *context)
{
	size_t slot = GPOINTER_TO_SIZE(g_hash_table_lookup(context->filled, tree));
	if (slot) {
		compile_slot(out, slot, context);
	} else if (!tree->operands[0]) {
		compile_leaf(out, tree, context);
	} else if (tree->op == EXPR_SELECT) {
		compile_select(out, tree, spare, context);
	} else if (tree->operands[1]) {
		compile_binary(out, tree, spare, context);
	} else {
		compile(out, tree->operands[0], spare, context);
		compile_unary(out, tree, context);
	}
}

/* Stores @state, or else the one in r0, if anything jumps to @failed. */
static void compile_failure(assembler *out, label *failed, const enum datum_state *state,
			    int16_t state_at, label *done)
{
	if (!*failed)
		return;
	emit_goto(out, done);
	place_label(out, failed);
	if (state)
		emit_store_number(out, BPF_DW, HIT, state_at, (int32_t)*state);
	else
		emit_store(out, BPF_DW, HIT, state_at, BPF_REG_0);
}

/* A length that is over the limit becomes that, and says that there is more. */
static void compile_limit(assembler *out, const struct assignment *assigned,
			  struct context *context)
{
	label within = NULL;
	if (assigned->length) {
		compile(out, assigned->length, offsetof(struct hit_scratch, operands), context);
		emit_jump_number(out, BPF_JLE, BPF_REG_0,
				 (int32_t)(assigned->limit & MAX_TEXT_BYTES), &within);
	}
	emit_number(out, BPF_MOV, BPF_REG_0, (int32_t)assigned->limit);
	place_label(out, &within);
	emit_store(out, BPF_W, HIT, in_slot(assigned->offset, offsetof(struct slot, offset)),
		   BPF_REG_0);
}

static void compile_assignment(assembler *out, const struct assignment *assigned,
			       GHashTable *filled)
{
	int16_t state_at = in_slot(assigned->offset, offsetof(struct slot, state));
	if (!assigned->value) {
		emit_store_number(out, BPF_DW, HIT, state_at, (int32_t)assigned->state);
		return;
	}
	struct context context = { .filled = filled };
	label done = NULL;
	compile(out, assigned->value, offsetof(struct hit_scratch, operands), &context);
	emit_store(out, BPF_DW, HIT, in_slot(assigned->offset, offsetof(struct slot, number)),
		   BPF_REG_0);
	emit_store_number(out, BPF_DW, HIT, state_at,
			  DATUM_READ | (int32_t)assigned->kind << CHAR_BIT);
	if (slot_kind_is_text(assigned->kind))
		compile_limit(out, assigned, &context);
	compile_failure(out, &context.fault, &(enum datum_state){ DATUM_FAULT }, state_at, &done);
	compile_failure(out, &context.unavailable, &(enum datum_state){ DATUM_UNAVAILABLE },
			state_at, &done);
	compile_failure(out, &context.other, NULL, state_at, &done);
	place_label(out, &done);
	if (assigned->kind == SLOT_NUMBER && assigned->value->operands[0])
		g_hash_table_insert(filled, (void *)assigned->value,
				    GSIZE_TO_POINTER(assigned->offset));
}

struct filter_compiler {
	assembler *out;
	const unsigned *slots;
	unsigned string_tests;
};

/* r0 = whether the value in @slot, which has been read, matches. */
static void compile_match(struct filter_compiler *compiler, const struct bound_test *test,
			  size_t slot)
{
	assembler *out = compiler->out;
	if (bound_test_reads_text(test)) {
		emit_load(out, BPF_B, BPF_REG_0, HIT,
			  in_slot(offsetof(struct hit_scratch, matches), compiler->string_tests++));
		return;
	}
	label done = NULL;
	emit_load(out, BPF_DW, BPF_REG_3, HIT, in_slot(slot, offsetof(struct slot, number)));
	emit_number(out, BPF_MOV, BPF_REG_0, 1);
	for (unsigned i = 0; i < test->range_count; i++) {
		emit_constant(out, BPF_REG_1, -test->ranges[i].low);
		emit_register(out, BPF_ADD, BPF_REG_1, BPF_REG_3);
		emit_constant(out, BPF_REG_2, test->ranges[i].span);
		emit_jump_register(out, BPF_JLE, BPF_REG_1, BPF_REG_2, &done);
	}
	emit_constant(out, BPF_REG_0, test->mask);
	emit_register(out, BPF_AND, BPF_REG_0, BPF_REG_3);
	place_label(out, &done);
}

static void compile_test(struct filter_compiler *compiler, const struct bound_test *test,
			 bool result, label *target)
{
	assembler *out = compiler->out;
	size_t slot = offsetof(struct hit_scratch, slots) +
		      compiler->slots[test->field] * sizeof(struct slot);
	label is_read = NULL, next = NULL;
	label *if_false = result ? &next : target;
	emit_load(out, BPF_B, BPF_REG_0, HIT, in_slot(slot, offsetof(struct slot, state)));
	emit_jump_number(out, BPF_JLE, BPF_REG_0, DATUM_CUT, &is_read);
	emit_jump_number(out, BPF_JNE, BPF_REG_0, DATUM_FAULT, if_false);
	emit_store_number(out, BPF_DW, HIT, offsetof(struct hit_scratch, tested_fault), 1);
	emit_goto(out, if_false);
	place_label(out, &is_read);
	compile_match(compiler, test, slot);
	emit_jump_number(out, result == test->is_inverted ? BPF_JEQ : BPF_JNE, BPF_REG_0, 0,
			 target);
	place_label(out, &next);
}

/* Jumps to @target if @node has this @result, and otherwise runs on. */
static void compile_predicate(struct filter_compiler *compiler, const predicate *node, bool result,
			      label *target)
{
	if (node->kind == PREDICATE_TEST) {
		compile_test(compiler, &node->test, result, target);
		return;
	}
	if (node->kind == PREDICATE_NOT) {
		compile_predicate(compiler, node->operands->pdata[0], !result, target);
		return;
	}
	bool decisive = node->kind == PREDICATE_ANY;
	label next = NULL;
	for (guint i = 0; i < node->operands->len; i++) {
		if (result == decisive || i + 1 == node->operands->len)
			compile_predicate(compiler, node->operands->pdata[i], result, target);
		else
			compile_predicate(compiler, node->operands->pdata[i], decisive, &next);
	}
	/* It always jumps, but after a plain goto the verifier would find unreachable code. */
	if (!node->operands->len && result != decisive)
		emit_jump_number(compiler->out, BPF_JNE, HIT, 0, target);
	place_label(compiler->out, &next);
}

generator *generator_new(void)
{
	generator *code = g_new(generator, 1);
	*code = (generator){ g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
			     g_hash_table_new(g_bytes_hash, g_bytes_equal) };
	return code;
}

void generator_free(generator *code)
{
	if (!code)
		return;
	g_hash_table_unref(code->numbers);
	g_ptr_array_unref(code->pieces);
	g_free(code);
}

static unsigned add_piece(generator *code, const assembler *out, const char *what, GError **error)
{
	if (out->len > MAX_PIECE_LENGTH)
		return error_set(error, ERROR_LIMIT,
				 "%s too long for BPF: %u instructions, of at most %d", what,
				 out->len, MAX_PIECE_LENGTH);
	g_autoptr(GBytes) piece = g_bytes_new(out->data, out->len * sizeof(struct bpf_insn));
	unsigned known = GPOINTER_TO_UINT(g_hash_table_lookup(code->numbers, piece));
	if (known)
		return known;
	if (code->length + out->len > MAX_TOTAL_LENGTH) {
		error_set(error, ERROR_LIMIT,
			  "the probes need more than the limit of %d BPF instructions",
			  MAX_TOTAL_LENGTH);
		return error_hint(error, "Probe fewer sites, or ask for fewer arguments.");
	}
	code->length += out->len;
	g_ptr_array_add(code->pieces, g_bytes_ref(piece));
	g_hash_table_insert(code->numbers, piece, GUINT_TO_POINTER(code->pieces->len));
	return code->pieces->len;
}

static unsigned size_of(const expr *tree)
{
	return tree ? tree->size : 0;
}

/* An expr is larger than any that it is computed from. */
static int compare_sizes(const void *left, const void *right)
{
	const struct assignment *a = left, *b = right;
	unsigned first = size_of(a->value) + size_of(a->length),
		 second = size_of(b->value) + size_of(b->length);
	return (first > second) - (first < second);
}

static bool check_depth(const expr *tree, GHashTable *filled, GError **error)
{
	return !tree || count_waiting(tree, filled) <= MAX_WAITING_OPERANDS ||
	       error_set(error, ERROR_LIMIT,
			 "an argument is too deep for BPF: it nests over %d operators",
			 MAX_WAITING_OPERANDS);
}

static bool add_pieces(generator *code, const GArray *assignments, __u32 *pieces, unsigned room,
		       GError **error)
{
	g_autoptr(GArray) sorted = g_array_copy((GArray *)assignments);
	g_autoptr(GHashTable) filled = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) out = assembler_new();
	g_array_sort(sorted, compare_sizes);
	for (guint i = 0; i <= sorted->len; i++) {
		bool is_last = i == sorted->len;
		if (is_last || (room > 1 && out->len > MAX_PIECE_LENGTH * 3 / 4)) {
			emit_return(out, 0);
			*pieces = add_piece(code, out, "the arguments of a site are", error);
			if (!*pieces++ || is_last)
				return pieces[-1];
			g_array_set_size(out, 0);
			room--;
		}
		const struct assignment *one = &g_array_index(sorted, struct assignment, i);
		if (!check_depth(one->value, filled, error) ||
		    !check_depth(one->length, filled, error))
			break;
		compile_assignment(out, one, filled);
	}
	return false;
}

bool generator_add_fields(generator *code, const GArray *assignments, __u32 *pieces, GError **error)
{
	return add_pieces(code, assignments, pieces, MAX_FIELD_PIECES, error);
}

unsigned generator_add_assignments(generator *code, const GArray *assignments, GError **error)
{
	__u32 piece = 0;
	add_pieces(code, assignments, &piece, 1, error);
	return piece;
}

unsigned generator_add_filter(generator *code, const predicate *bound, const unsigned *slots,
			      GError **error)
{
	g_autoptr(GArray) out = assembler_new();
	label fails = NULL;
	compile_predicate(&(struct filter_compiler){ out, slots }, bound, false, &fails);
	emit_return(out, 1);
	if (fails) {
		place_label(out, &fails);
		emit_return(out, 0);
	}
	return add_piece(code, out, "the filter is", error);
}

static size_t piece_length(const generator *code, guint index)
{
	return g_bytes_get_size(code->pieces->pdata[index]) / sizeof(struct bpf_insn);
}

/* A search by halves among the pieces from @first up to @end, by the number in r2. */
static void link_group(const generator *code, guint first, guint end, assembler *out)
{
	if (end - first == 1) {
		g_array_append_vals(out, g_bytes_get_data(code->pieces->pdata[first], NULL),
				    (guint)piece_length(code, first));
		return;
	}
	guint middle = first + (end - first) / 2;
	label upper = NULL;
	emit_jump_number(out, BPF_JGT, BPF_REG_2, (int32_t)middle, &upper);
	link_group(code, first, middle, out);
	place_label(out, &upper);
	link_group(code, middle, end, out);
}

/* Where the group ends that starts with the piece @first. */
static guint end_of_group(const generator *code, guint first)
{
	guint end = first + 1;
	for (size_t length = piece_length(code, first); end < code->pieces->len; end++) {
		length += piece_length(code, end) + DISPATCH_LENGTH;
		if (length > MAX_PIECE_LENGTH)
			break;
	}
	return end;
}

GArray *generator_link(const generator *code, bool may_sleep)
{
	assembler *out = assembler_new();
	label has_hit = NULL;
	emit_register(out, BPF_MOV, HIT, BPF_REG_1);
	emit_jump_number(out, BPF_JNE, HIT, 0, &has_hit);
	emit_return(out, 0);
	place_label(out, &has_hit);
	emit_number(out, BPF_LSH, BPF_REG_2, WORD_BITS / 2);
	emit_number(out, BPF_RSH, BPF_REG_2, WORD_BITS / 2);
	for (guint first = 0, end; first < code->pieces->len; first = end) {
		end = end_of_group(code, first);
		label later = NULL;
		emit_jump_number(out, BPF_JGT, BPF_REG_2, (int32_t)end, &later);
		link_group(code, first, end, out);
		place_label(out, &later);
	}
	emit_return(out, 0);
	if (may_sleep)
		assembler_replace_calls(out, BPF_FUNC_probe_read_user, BPF_FUNC_copy_from_user);
	return out;
}
