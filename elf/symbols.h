/* The functions and variables of a symbol table, searchable by address and by name. */
#pragma once

#include "elf/file.h"

enum symbol_kind {
	SYMBOL_FUNCTION,
	SYMBOL_IFUNC,	 /* The resolver of a GNU indirect function. */
	SYMBOL_LABEL,	 /* An untyped name in code: assembly, or a bound such as _text. */
	SYMBOL_VARIABLE, /* Also an untyped name in data. */
};

enum symbol_binding {
	SYMBOL_GLOBAL,
	SYMBOL_WEAK,
	SYMBOL_LOCAL
};

struct symbol {
	uint64_t address;
	uint64_t size; /* 0 if unknown. */
	uint32_t name; /* Read it with symbol_name(). */
	uint16_t kind;
	uint16_t binding;
};

typedef struct symbol_table symbol_table;
typedef struct symbol_builder symbol_builder;

/* elf/file_symbols.h fills one from a file. finish() frees the builder. */
symbol_builder *symbol_builder_new(void);
void symbol_builder_add(symbol_builder *builder, const char *name, struct symbol symbol);
bool symbol_builder_is_empty(const symbol_builder *builder);
symbol_table *symbol_builder_finish(symbol_builder *builder);

/* A table is flat bytes, so it can be stored and searched in place. NULL if they are damaged. */
GBytes *symbol_table_bytes(const symbol_table *table);
symbol_table *symbol_table_from_bytes(GBytes *bytes);

void symbol_table_free(symbol_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(symbol_table, symbol_table_free)

/* In address order; at one address, the name that people would use comes first. */
size_t symbol_table_count(const symbol_table *table);
const struct symbol *symbol_table_get(const symbol_table *table, size_t index);
const char *symbol_name(const symbol_table *table, const struct symbol *symbol);

/* The symbol that covers @address, or NULL. One without a size reaches to the next. */
const struct symbol *symbol_table_at(const symbol_table *table, uint64_t address);
/* The index of the first symbol at or after @address. */
size_t symbol_table_seek(const symbol_table *table, uint64_t address);
/* The name of the function symbol that starts at @address, or NULL. */
const char *symbol_starting_at(const symbol_table *symbols, uint64_t address);
/* Every symbol called @name, in address order. */
GPtrArray *symbol_table_named(const symbol_table *table, const char *name);
/* The first of those, or NULL. */
const struct symbol *symbol_table_find(const symbol_table *table, const char *name);
/* Whether it names the bytes before a function, as __pfx_NAME and kCFI's __cfi_NAME do. */
bool symbol_is_preamble(const symbol_table *table, const char *name);
