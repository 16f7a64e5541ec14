#include "probe/spec/term.h"

term *term_new(enum term_kind kind, char *text, term *first, term *second)
{
	term *made = g_new(term, 1);
	*made = (term){ kind, text, .operands = { first, second } };
	made->depth = MAX(first ? first->depth + 1 : 0, second ? second->depth + 1 : 0);
	return made;
}

void term_free(term *tree)
{
	if (!tree)
		return;
	for (int i = 0; i < MAX_TERM_OPERANDS; i++)
		term_free(tree->operands[i]);
	g_free(tree->text);
	g_free(tree->type);
	g_free(tree);
}

const term *term_root(const term *tree)
{
	while (tree->operands[0])
		tree = tree->operands[0];
	return tree;
}

bool term_as_index(const term *tree, int64_t *index)
{
	bool is_negative = tree->kind == TERM_UNARY && *tree->text == '-';
	tree = is_negative ? tree->operands[0] : tree;
	*index = (int64_t)(is_negative ? -tree->number : tree->number);
	return tree->kind == TERM_NUMBER && tree->number <= INT64_MAX;
}

bool term_is_access(const term *tree)
{
	int64_t index;
	for (; tree->operands[0]; tree = tree->operands[0])
		if (tree->kind != TERM_ARROW && tree->kind != TERM_DOT &&
		    !(tree->kind == TERM_INDEX && term_as_index(tree->operands[1], &index)))
			return false;
	return tree->kind == TERM_NAME || (tree->kind == TERM_RESULT && !tree->number);
}

const char *term_last_member(const term *tree)
{
	while (tree && tree->kind != TERM_ARROW && tree->kind != TERM_DOT)
		tree = tree->operands[0];
	return tree ? tree->text : NULL;
}
