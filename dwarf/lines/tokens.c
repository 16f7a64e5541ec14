#include "dwarf/lines/tokens.h"

#include <string.h>

enum {
	MAX_TOKENS = 1 << 18,
	MAX_HEADER_TOKENS = 2048,
};

struct lexer {
	const GPtrArray *lines;
	const GArray *used;
	unsigned line; /* From 1. */
	const char *at;
	bool starts_line;
	bool has_skipped_jump;
};

bool token_is(const struct token *token, const char *text)
{
	return *token->text == *text && !strncmp(token->text, text, token->length) &&
	       !text[token->length];
}

static bool is_name_character(char character)
{
	return g_ascii_isalnum(character) || character == '_' || character == '$' ||
	       character & 0x80;
}

bool token_is_name(const struct token *token)
{
	return is_name_character(*token->text) && !g_ascii_isdigit(*token->text);
}

guint spots_seek(const GArray *spots, spot at)
{
	guint low = 0, high = spots->len;
	while (low < high) {
		guint middle = low + (high - low) / 2;
		if (g_array_index(spots, spot, middle) < at)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static const char *line_text(const struct lexer *lexer, unsigned line)
{
	return line && line <= lexer->lines->len ? lexer->lines->pdata[line - 1] : NULL;
}

static bool go_to_line(struct lexer *lexer, unsigned line)
{
	lexer->line = line;
	lexer->at = line_text(lexer, line);
	lexer->starts_line = true;
	return lexer->at;
}

/* What follows the # if @text is a directive; else "". */
static const char *directive_of(const char *text)
{
	text += strspn(text, " \t");
	return *text == '#' ? text + 1 + strspn(text + 1, " \t") : "";
}

/* The line of the #else, #elif or #endif that ends the branch which starts at this line. */
static unsigned find_branch_end(const struct lexer *lexer)
{
	unsigned line = lexer->line + 1;
	for (unsigned depth = 0; line_text(lexer, line); line++) {
		const char *directive = directive_of(line_text(lexer, line));
		bool closes = g_str_has_prefix(directive, "endif");
		if (!depth && (closes || g_str_has_prefix(directive, "el")))
			break;
		depth += g_str_has_prefix(directive, "if");
		depth -= closes;
	}
	return line;
}

static void skip_comment(struct lexer *lexer)
{
	const char *end = strstr(lexer->at + strlen("/*"), "*/");
	while (!end && go_to_line(lexer, lexer->line + 1))
		end = strstr(lexer->at, "*/");
	lexer->at = end ? end + strlen("*/") : NULL;
	lexer->starts_line = false;
}

static bool starts_with_jump(const char *text)
{
	text += strspn(text, " \t");
	return g_str_has_prefix(text, "return") || g_str_has_prefix(text, "goto ") ||
	       g_str_has_prefix(text, "break;") || g_str_has_prefix(text, "continue;");
}

static void skip_directive(struct lexer *lexer)
{
	const char *directive = directive_of(lexer->at);
	if (g_str_has_prefix(directive, "if") || g_str_has_prefix(directive, "el")) {
		unsigned end = find_branch_end(lexer);
		guint next = spots_seek(lexer->used, spot_at(lexer->line, 0));
		if (next == lexer->used->len ||
		    spot_line(g_array_index(lexer->used, spot, next)) >= end) {
			for (unsigned line = lexer->line + 1; line < end; line++)
				lexer->has_skipped_jump |= starts_with_jump(line_text(lexer, line));
			go_to_line(lexer, end);
			return;
		}
	}
	while (lexer->at && g_str_has_suffix(lexer->at, "\\"))
		go_to_line(lexer, lexer->line + 1);
	const char *comment = lexer->at ? strstr(lexer->at, "/*") : NULL;
	if (comment) {
		lexer->at = comment;
		skip_comment(lexer);
	}
	go_to_line(lexer, lexer->line + 1);
}

static size_t token_length(const char *text)
{
	size_t length = 1;
	if (*text == '"' || *text == '\'') {
		while (text[length] && text[length] != *text)
			length += text[length] == '\\' && text[length + 1] ? 2 : 1;
		return length + (text[length] != '\0');
	}
	while (is_name_character(*text) && (is_name_character(text[length]) ||
					    (g_ascii_isdigit(*text) && text[length] == '\'')))
		length++;
	return length;
}

static bool read_token(struct lexer *lexer, struct token *token)
{
	while (lexer->at) {
		const char *at = lexer->at += strspn(lexer->at, " \t\f\v\\");
		if (!*at || g_str_has_prefix(at, "//")) {
			go_to_line(lexer, lexer->line + 1);
		} else if (g_str_has_prefix(at, "/*")) {
			skip_comment(lexer);
		} else if (*at == '#' && lexer->starts_line) {
			skip_directive(lexer);
		} else {
			unsigned column = (unsigned)(at - line_text(lexer, lexer->line)) + 1;
			*token = (struct token){ spot_at(lexer->line, column), at,
						 (unsigned)token_length(at),
						 lexer->has_skipped_jump };
			lexer->has_skipped_jump = false;
			lexer->at += token->length;
			lexer->starts_line = false;
			return true;
		}
	}
	return false;
}

/* In `Class() : first{ 1 }, second{ 2 } {`, a brace after a name belongs to an initializer. */
static bool opens_body(const GArray *tokens)
{
	const struct token *all = (const void *)tokens->data;
	guint last = tokens->len - 1;
	if (!last || (!token_is_name(&all[last - 1]) && !token_is(&all[last - 1], ">")))
		return true;
	for (guint i = 1; i < last; i++)
		if (token_is(&all[i], ":") && !token_is(&all[i + 1], ":") &&
		    !token_is(&all[i - 1], ":"))
			return false;
	return true;
}

GArray *tokens_of_function(const GPtrArray *lines, unsigned first, const GArray *used, guint *body)
{
	g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
	struct lexer lexer = { lines, used };
	go_to_line(&lexer, first);
	struct token token;
	bool is_in_body = false;
	for (int depth = 0; tokens->len < (is_in_body ? MAX_TOKENS : MAX_HEADER_TOKENS) &&
			    read_token(&lexer, &token);) {
		g_array_append_val(tokens, token);
		if (!is_in_body && !depth && token_is(&token, "{") && opens_body(tokens)) {
			is_in_body = true;
			*body = tokens->len - 1;
		}
		depth += token_is(&token, "{") || token_is(&token, "(");
		depth -= token_is(&token, "}") || token_is(&token, ")");
		if (is_in_body && !depth)
			return g_steal_pointer(&tokens);
	}
	return NULL;
}
