/* Compares C++ and Rust types, or lists of them, however they are spelled. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The words and signs of @text in one fixed spelling, close to the demangler's. */
GPtrArray *type_spelling_split(const char *text, size_t length);

/*
 * Whether @typed is @full, both split, perhaps without outer scopes, without a template's
 * arguments, or without the last of them where they come from std.
 */
bool type_spelling_matches(const GPtrArray *typed, const GPtrArray *full);
