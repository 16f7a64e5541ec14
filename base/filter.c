#include "base/filter.h"

#include <string.h>

#include "base/error.h"
#include "base/glob.h"

enum node_kind {
	NODE_GLOB,
	NODE_ALL,
	NODE_ANY,
};

/* Operands are a list, so only parentheses make the tree deeper. */
struct filter {
	enum node_kind kind;
	bool negated;
	bool has_colon;
	char *glob;
	GPtrArray *operands;
};

struct parser {
	const char *text;
	const char *at;
	unsigned depth;
	GError **error;
};

void filter_free(filter *node)
{
	if (!node)
		return;
	if (node->operands)
		g_ptr_array_unref(node->operands);
	g_free(node->glob);
	g_free(node);
}

static char peek(struct parser *parser)
{
	while (g_ascii_isspace(*parser->at))
		parser->at++;
	return *parser->at;
}

static bool accept(struct parser *parser, char wanted)
{
	if (peek(parser) != wanted)
		return false;
	parser->at++;
	return true;
}

static filter *fail(const struct parser *parser, const char *problem)
{
	if (*parser->at)
		error_set(parser->error, ERROR_USAGE, "bad filter '%s': %s at column %td ('%.16s')",
			  parser->text, problem, parser->at - parser->text + 1, parser->at);
	else
		error_set(parser->error, ERROR_USAGE, "bad filter '%s': %s at the end",
			  parser->text, problem);
	error_hint(parser->error,
		   "A filter is globs joined by ! & | ( ), as in 'vfs_* & !*_write'. "
		   "Put \\ before such a sign in a name.");
	return NULL;
}

static filter *parse_glob(struct parser *parser)
{
	const char *start = parser->at;
	while (*parser->at && !strchr("!&|()", *parser->at) && !g_ascii_isspace(*parser->at))
		parser->at = glob_skip_element(parser->at);
	if (parser->at == start)
		return fail(parser, "a name or glob is missing");
	filter *node = g_new0(filter, 1);
	node->glob = g_strndup(start, (gsize)(parser->at - start));
	node->has_colon = strchr(node->glob, ':');
	return node;
}

static filter *parse_list(struct parser *parser, enum node_kind kind);

static filter *parse_parentheses(struct parser *parser)
{
	if (++parser->depth > FILTER_MOST_DEPTH) {
		error_set(parser->error, ERROR_USAGE, "a filter may nest at most %d parentheses",
			  FILTER_MOST_DEPTH);
		return NULL;
	}
	g_autoptr(filter) node = parse_list(parser, NODE_ANY);
	parser->depth--;
	if (node && !accept(parser, ')'))
		return fail(parser, *parser->at ? "&, | or ) is missing" : ") is missing");
	return g_steal_pointer(&node);
}

static filter *parse_operand(struct parser *parser)
{
	bool negated = false;
	while (accept(parser, '!'))
		negated = !negated;
	filter *node = accept(parser, '(') ? parse_parentheses(parser) : parse_glob(parser);
	if (node)
		node->negated ^= negated;
	return node;
}

static filter *parse_list(struct parser *parser, enum node_kind kind)
{
	g_autoptr(filter) node = g_new0(filter, 1);
	node->kind = kind;
	node->operands = g_ptr_array_new_with_free_func((GDestroyNotify)filter_free);
	do {
		filter *operand =
			kind == NODE_ANY ? parse_list(parser, NODE_ALL) : parse_operand(parser);
		if (!operand)
			return NULL;
		g_ptr_array_add(node->operands, operand);
	} while (accept(parser, kind == NODE_ANY ? '|' : '&'));
	if (node->operands->len == 1)
		return g_ptr_array_steal_index(node->operands, 0);
	return g_steal_pointer(&node);
}

filter *filter_new(const char *text, GError **error)
{
	if (strlen(text) > FILTER_MOST_BYTES) {
		error_set(error, ERROR_USAGE, "a filter may be at most %d bytes long",
			  FILTER_MOST_BYTES);
		return NULL;
	}
	struct parser parser = { .text = text, .at = text, .error = error };
	g_autoptr(filter) root = parse_list(&parser, NODE_ANY);
	if (root && peek(&parser))
		return fail(&parser,
			    *parser.at == ')' ? "there is no ( for the )" : "& or | is missing");
	return g_steal_pointer(&root);
}

static bool node_match(const filter *node, const char *name, const char *full_name)
{
	if (node->kind == NODE_GLOB)
		return glob_match(node->glob, node->has_colon ? full_name : name) != node->negated;
	bool decisive = node->kind == NODE_ANY;
	for (guint i = 0; i < node->operands->len; i++)
		if (node_match(node->operands->pdata[i], name, full_name) == decisive)
			return decisive != node->negated;
	return decisive == node->negated;
}

bool filter_match(const filter *root, const char *name)
{
	return !root || node_match(root, name, name);
}

bool filter_match_event(const filter *root, const char *group, const char *name)
{
	g_autofree char *full_name = g_strconcat(group, ":", name, NULL);
	return !root || node_match(root, name, full_name);
}
