#include "elf/demangle.h"

#include <setjmp.h>
#include <string.h>

/* Debian has libiberty's headers in a folder, and Red Hat beside all others. */
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

struct output {
	GString *text;
	jmp_buf too_long;
};

/* libiberty has no way to stop early. Its callback forms keep their state on the stack. */
static void output_append(const char *text, size_t length, void *data)
{
	struct output *output = data;
	if (output->text->len + length > DEMANGLE_LENGTH_MOST)
		longjmp(output->too_long, 1);
	g_string_append_len(output->text, text, (gssize)length);
}

static bool demangle_into(GString *text, const char *symbol, int options)
{
	struct output output = { .text = text };
	if (setjmp(output.too_long))
		return false;
	/* Rust first: its older scheme is valid C++ with a hash for a last name. */
	if (rust_demangle_callback(symbol, options, output_append, &output))
		return true;
	g_string_truncate(text, 0);
	return cplus_demangle_v3_callback(symbol, options, output_append, &output);
}

static bool looks_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

char *demangle(const char *symbol, enum demangle_style style)
{
	if (!looks_mangled(symbol))
		return NULL;

	size_t length = strcspn(symbol, "@");
	g_autofree char *bare = g_strndup(symbol, length);
	g_autoptr(GString) text = g_string_new(NULL);
	/* Without parameters, DMGL_RET_DROP would take the void out of function<void ()>. */
	int options = DMGL_ANSI | (style == DEMANGLE_SIGNATURE ? DMGL_PARAMS | DMGL_RET_DROP : 0);
	if (!demangle_into(text, bare, options) || !text->len)
		return NULL;
	g_string_append(text, symbol + length);
	return g_string_free(g_steal_pointer(&text), FALSE);
}

static bool is_plain_identifier(const char *text)
{
	while (g_ascii_isalnum(*text) || *text == '_')
		text++;
	return !*text;
}

/* Every mangling puts its length before an identifier, and Rust's may add an underscore. */
static bool has_identifier(const char *symbol, const char *key)
{
	for (const char *at = symbol + 2; (at = strstr(at, key)); at++)
		if (g_ascii_isdigit(at[-1]) || (at[-1] == '_' && g_ascii_isdigit(at[-2])))
			return true;
	return false;
}

/* The standard classes that have a two-letter abbreviation, and lend it to their constructors. */
static bool may_be_abbreviated(const char *name)
{
	return g_str_has_prefix(name, "basic_") || g_str_equal(name, "allocator");
}

struct demangle_sieve demangle_sieve_for(const char *key, const char *scope)
{
	/* More abbreviations, and Rust's word for any crate. */
	static const char *const unspelled[] = { "std",	     "string", "istream", "ostream",
						 "iostream", "crate",  NULL };
	key += *key == '~';
	bool has_key = *key && is_plain_identifier(key) && !may_be_abbreviated(key);
	bool has_scope = scope && is_plain_identifier(scope) && !may_be_abbreviated(scope) &&
			 !g_strv_contains(unspelled, scope);
	return (struct demangle_sieve){ has_key ? key : NULL, has_scope ? scope : NULL };
}

/* Rust's newer scheme has a letter for a scope such as str. */
bool demangle_sieve_passes(struct demangle_sieve sieve, const char *symbol)
{
	return looks_mangled(symbol) && (!sieve.key || has_identifier(symbol, sieve.key)) &&
	       (!sieve.scope || symbol[1] == 'R' || strstr(symbol, sieve.scope));
}
