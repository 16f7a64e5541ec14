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

/*
 * A quick test to run before demangling a whole table: false if the qualified_name_key() of
 * @symbol cannot be @key.
 */
bool demangle_may_have_key(const char *symbol, const char *key);
