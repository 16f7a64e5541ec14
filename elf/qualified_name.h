/* Matches C++ and Rust names as people type them against what the demangler prints. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct qualified_name qualified_name;

/* Any text is a name; one that makes no sense matches only itself. */
qualified_name *qualified_name_parse(const char *text);
void qualified_name_free(qualified_name *name);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qualified_name, qualified_name_free)

/*
 * Whether @typed names @demangled, which is in DEMANGLE_SIGNATURE style. What was typed must agree
 * and the rest may be anything: outer scopes (unless it starts with "::"), template arguments,
 * parameters, qualifiers, ABI tags and the clone suffix. Blanks and the spelling of a type
 * (`const char *`, `unsigned`, `std::string`) do not matter. Rust's `Type::method` and
 * `Trait::method` both name `<Type as Trait>::method`, and `crate::` stands for any crate.
 */
bool qualified_name_matches(const qualified_name *typed, const char *demangled);

/*
 * The last identifier of a typed or demangled name, without template arguments: "add", "~Cart",
 * "operator+", "operator new[]". Names that match have the same key, and so does their DW_AT_name.
 */
char *qualified_name_key(const char *text);
/* The identifier before the last one, without template arguments; or NULL. */
const char *qualified_name_scope(const qualified_name *name);
