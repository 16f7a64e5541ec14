/* A term as text. */
#include <inttypes.h>

#include "probe/spec/scan.h"

static void append_term(GString *out, const term *tree, bool is_enclosed);

/* Where it must not run into what stands next to it. */
static void append_operand(GString *out, const term *operand, bool has_suffix, bool is_enclosed)
{
	bool is_prefixed = operand->kind == TERM_UNARY || operand->kind == TERM_CAST;
	bool needs_brackets = has_suffix ? is_prefixed || operand->kind == TERM_NUMBER
					 : operand->kind == TERM_UNARY;
	g_string_append(out, needs_brackets ? "(" : "");
	append_term(out, operand, needs_brackets || is_enclosed);
	g_string_append(out, needs_brackets ? ")" : "");
}

static void append_type(GString *out, const term *tree)
{
	g_string_append_printf(out, "%s%s", tree->type, tree->stars ? " " : "");
	for (unsigned i = 0; i < tree->stars; i++)
		g_string_append_c(out, '*');
}

static void append_name(GString *out, const char *name, bool is_enclosed)
{
	if (name[variable_name_length(name, is_enclosed)] || (is_enclosed && term_is_keyword(name)))
		append_quoted(out, name);
	else
		g_string_append(out, name);
}

static bool is_global(const term *tree)
{
	return term_root(tree)->kind == TERM_NAME && *term_root(tree)->text == ':';
}

static void append_suffixed(GString *out, const term *tree, bool is_enclosed)
{
	append_operand(out, tree->operands[0], true, is_enclosed);
	if (tree->kind == TERM_AT_ENTRY) {
		g_string_append(out, "@entry");
	} else if (tree->text) {
		g_string_append_printf(out, "%s%s", tree->kind == TERM_DOT ? "." : "->",
				       tree->text);
	} else {
		const term *start = tree->operands[1];
		g_string_append_c(out, '[');
		if (tree->kind == TERM_INDEX || start->kind != TERM_NUMBER || start->number)
			append_term(out, start, true);
		if (tree->kind == TERM_SLICE) {
			g_string_append(out, is_global(tree->operands[2]) ? ": " : ":");
			append_term(out, tree->operands[2], true);
		}
		g_string_append_c(out, ']');
	}
}

static void append_call(GString *out, const term *tree)
{
	g_string_append(out, tree->kind == TERM_SIZEOF	   ? "sizeof("
			     : tree->kind == TERM_THIS_CPU ? "this_cpu("
							   : "container_of(");
	if (tree->operands[0])
		append_term(out, tree->operands[0], true);
	if (tree->type) {
		g_string_append(out, tree->operands[0] ? ", " : "");
		append_type(out, tree);
	}
	g_string_append_printf(out, "%s%s)", tree->text ? ", " : "", tree->text ? tree->text : "");
}

static void append_infix(GString *out, const term *tree)
{
	const char *marks[] = { tree->text ? tree->text : "?", ":" };
	g_string_append_c(out, '(');
	for (int i = 0; i < MAX_TERM_OPERANDS && tree->operands[i]; i++) {
		if (i)
			g_string_append_printf(out, " %s ", marks[i - 1]);
		append_term(out, tree->operands[i], true);
	}
	g_string_append_c(out, ')');
}

static void append_term(GString *out, const term *tree, bool is_enclosed)
{
	switch (tree->kind) {
	case TERM_NAME:
		append_name(out, tree->text, is_enclosed);
		break;
	case TERM_RESULT:
		g_string_append_printf(out, "$retval%.0" PRIu64, tree->number);
		break;
	case TERM_NUMBER:
		g_string_append_printf(out, "%" PRIu64 "%s%s", tree->number,
				       tree->is_unsigned ? "u" : "", tree->is_long ? "l" : "");
		break;
	case TERM_UNARY:
		g_string_append(out, tree->text);
		append_operand(out, tree->operands[0], false, is_enclosed);
		break;
	case TERM_CAST:
		g_string_append_c(out, '(');
		append_type(out, tree);
		g_string_append_c(out, ')');
		append_operand(out, tree->operands[0], false, is_enclosed);
		break;
	case TERM_BINARY:
	case TERM_CHOICE:
		append_infix(out, tree);
		break;
	case TERM_SIZEOF:
	case TERM_THIS_CPU:
	case TERM_CONTAINER_OF:
		append_call(out, tree);
		break;
	default:
		append_suffixed(out, tree, is_enclosed);
	}
}

char *term_format(const term *tree)
{
	GString *out = g_string_new(NULL);
	/* An argument that starts with a minus is a raw fetch, and one with a digit is refused. */
	bool needs_brackets =
		tree->kind == TERM_NUMBER || (tree->kind == TERM_UNARY && *tree->text == '-');
	g_string_append(out, needs_brackets ? "(" : "");
	append_term(out, tree, needs_brackets);
	return g_string_free(g_string_append(out, needs_brackets ? ")" : ""), FALSE);
}
