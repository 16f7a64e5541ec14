/* The pieces that the parsers and printers of probe/spec/spec.h share. */
#pragma once

#include "probe/spec/spec.h"

/* A function's name as read from the text. The strings are owned. */
typedef struct scanned_name {
	char *literal;
	char *pattern; /* NULL without wildcards. */
	char *typed;
	bool quoted;
} scanned_name;

void scanned_name_clear(struct scanned_name *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(scanned_name, scanned_name_clear)

/* Each scan_ function moves *at past what it reads. */

/* Stops at a blank or one of : ; @ + % = that is not part of the name. The name may be empty. */
bool scan_function(const char **at, struct scanned_name *name, GError **error);
/* The text between the double quotes at *at. */
char *scan_quoted(const char **at, GError **error);
/* A source file: quoted, or up to a blank, one of : ; @, a final +NUMBER or a %return. */
char *scan_file(const char **at, GError **error);
/* The file at *at if its ending says that it is one, or NULL with nothing read. */
char *scan_known_file(const char **at);
/* A line number up to LINE_RANGE_OPEN - 1. */
bool scan_line(const char **at, unsigned *line, GError **error);
bool scan_point(const char **at, struct probe_point *point, GError **error);
bool scan_marker(const char **at, struct probe_marker *marker, GError **error);
term *scan_term(const char **at, GError **error);
/* A type without its qualifiers, and its stars. Reads nothing if there is none. */
bool scan_type_name(const char **at, char **name, unsigned *stars);
bool scan_argument(const char **at, struct probe_argument *argument, GError **error);

/* Whether @text starts an SDT marker. */
bool marker_starts(const char *text);
/* Whether @text would be taken for a build ID after a marker's @. */
bool marker_is_build_id(const char *text);
/* Whether @name could also be a source file, as main.work could. */
bool scanned_name_may_be_file(const struct scanned_name *name);
/* The length of the unquoted variable name that starts @text. In brackets, a final < is less-than.
 */
size_t variable_name_length(const char *text, bool is_enclosed);
/* Whether a variable called @name has to be quoted in brackets, so as not to be taken for a type.
 */
bool term_is_keyword(const char *name);

enum type_certainty {
	TYPE_NAME_NONE,
	TYPE_NAME_POSSIBLE, /* It could be a variable too. */
	TYPE_NAME_SURE,
};

/* Whether @text is a type up to a closing parenthesis. */
enum type_certainty type_name_certainty(const char *text);
/* Appends @text in double quotes, as scan_quoted() reads it. */
void append_quoted(GString *out, const char *text);
/* Whether the = at @sign, inside @text, belongs to a C++ operator. */
bool sign_is_in_operator(const char *text, const char *sign);
bool spec_check_length(const char *text, GError **error);

static inline bool is_token_end(char byte)
{
	return !byte || g_ascii_isspace(byte);
}

/* A byte of an identifier in any language; UTF-8 included. */
static inline bool is_word_byte(char byte)
{
	return g_ascii_isalnum(byte) || byte == '_' || byte == '$' || (byte & 0x80);
}

static inline const char *skip_blanks(const char *at)
{
	while (g_ascii_isspace(*at))
		at++;
	return at;
}

/* For "%.*s": the length of the word at @at. */
static inline int token_length(const char *at)
{
	int length = 0;
	while (!is_token_end(at[length]))
		length++;
	return length;
}
