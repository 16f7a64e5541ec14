/* C++ and Rust symbol names as the source spells them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Longer names are left mangled: a short symbol can expand without bound. */
enum {
	DEMANGLE_LENGTH_MOST = 64 * 1024
};

enum demangle_style {
	DEMANGLE_NAME,	    /* shop::Cart::add */
	DEMANGLE_SIGNATURE, /* shop::Cart::add(int) const [clone .isra.0] */
};

/*
 * NULL if @symbol is not a mangled name. Rust's hashes and C++ return types are left out.
 * A version or "@plt" after the symbol is kept.
 */
char *demangle(const char *symbol, enum demangle_style style);

/* A quick test to run before demangling a whole table: the words that a symbol must spell out. */
struct demangle_sieve {
	const char *key, *scope;
};

/* For names with this qualified_name_key() and qualified_name_scope(). It borrows both. */
struct demangle_sieve demangle_sieve_for(const char *key, const char *scope);
bool demangle_sieve_passes(struct demangle_sieve sieve, const char *symbol);
