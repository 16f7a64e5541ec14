#include "code/fragment.h"

#include <string.h>

/* Whether @suffix is @word, alone or followed by a dot and a number. */
static bool is_word(const char *suffix, const char *word, bool *is_numbered)
{
	if (!g_str_has_prefix(suffix, word))
		return false;
	const char *rest = suffix + strlen(word);
	*is_numbered = *rest == '.' && g_ascii_isdigit(rest[1]);
	return !*rest || *is_numbered;
}

/* In Go, `main.cold` is the function `cold` of the package `main`. */
static bool is_go_name(const symbol_table *symbols, const char *name, size_t stem)
{
	g_autofree char *function = g_strndup(name, stem);
	return symbol_table_find(symbols, "runtime.main") && !symbol_table_find(symbols, function);
}

size_t fragment_stem(const symbol_table *symbols, const char *name)
{
	static const struct {
		const char *word;
		bool stands_alone;
	} kinds[] = {
		{ ".cold", true }, { ".warm", true }, { ".eh", true }, { ".__part" }, { ".org" },
	};
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		size_t stem = (size_t)(dot - name);
		bool is_numbered;
		for (size_t i = 0; stem && i < G_N_ELEMENTS(kinds); i++)
			if (is_word(dot, kinds[i].word, &is_numbered) &&
			    (is_numbered ||
			     (kinds[i].stands_alone && !is_go_name(symbols, name, stem))))
				return stem;
	}
	return 0;
}

bool fragment_is_abandoned(const char *name)
{
	const char *mark = strstr(name, ".org.");
	return mark && g_ascii_isdigit(mark[strlen(".org.")]);
}

/* GCC: _Z1fPZ1fiE4_Z1fi.Frame.actor. clang: _Z1fi.resume. Either may go on, as with .cold. */
bool symbol_resumes_coroutine(const symbol_table *symbols, const char *symbol)
{
	static const char *const marks[] = { ".actor", ".destroy", ".resume", ".cleanup" };
	for (size_t i = 0; symbol && i < G_N_ELEMENTS(marks); i++) {
		const char *mark = strstr(symbol, marks[i]);
		if (!mark || (mark[strlen(marks[i])] && mark[strlen(marks[i])] != '.'))
			continue;
		g_autofree char *stem = g_strndup(symbol, (size_t)(mark - symbol));
		if (g_str_has_prefix(symbol, "_Z") ||
		    (!strchr(stem, '.') && symbol_table_find(symbols, stem)))
			return true;
	}
	return false;
}

bool symbol_is_piece(const symbol_table *symbols, const char *symbol)
{
	const char *mark = symbol ? strstr(symbol, ".part.") : NULL;
	return (mark && g_ascii_isdigit(mark[strlen(".part.")])) ||
	       symbol_is_fragment(symbols, symbol) || symbol_resumes_coroutine(symbols, symbol);
}
