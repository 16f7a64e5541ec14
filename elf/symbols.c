/*
 * The flat form: a header, the symbols in address order, hash buckets, a chain link for each
 * symbol, and the names. Links hold a symbol's index plus one, and rise along a chain.
 */
#include "elf/symbols.h"

#include "base/sort.h"

struct header {
	uint32_t count;
	uint32_t bucket_count;
	uint64_t names_size;
};

/* With its hash here, a search passes over a symbol without touching its pages. */
struct link {
	uint32_t next;
	uint32_t hash;
};

struct symbol_table {
	GBytes *bytes;
	struct header header;
	const struct symbol *symbols;
	const uint32_t *buckets;
	const struct link *links;
	const char *names;
};

/* The name is hashed while it is in the processor's cache. */
struct hashed_symbol {
	struct symbol symbol;
	uint32_t hash;
};

struct symbol_builder {
	GArray *symbols; /* struct hashed_symbol */
	GString *names;
};

/* How far before an address its symbol may stand, behind labels and nested symbols. */
enum {
	LOOK_BACK_MOST = 64
};

symbol_builder *symbol_builder_new(void)
{
	symbol_builder *builder = g_new(symbol_builder, 1);
	builder->symbols = g_array_new(FALSE, FALSE, sizeof(struct hashed_symbol));
	builder->names = g_string_new_len("", 1);
	return builder;
}

void symbol_builder_add(symbol_builder *builder, const char *name, struct symbol symbol)
{
	symbol.name = (uint32_t)builder->names->len;
	g_string_append_len(builder->names, name, (gssize)strlen(name) + 1);
	g_array_append_vals(builder->symbols, &(struct hashed_symbol){ symbol, g_str_hash(name) },
			    1);
}

bool symbol_builder_is_empty(const symbol_builder *builder)
{
	return !builder->symbols->len;
}

/* Lower for the alias that people would type: malloc before __libc_malloc. */
static size_t name_rank(const struct symbol *symbol, const char *name)
{
	return (size_t)(symbol->kind == SYMBOL_LABEL) << 28 | (size_t)!symbol->size << 27 |
	       MIN(strspn(name, "_"), 7) << 24 | (size_t)(strchr(name, '@') != NULL) << 23 |
	       (size_t)symbol->binding << 20 | MIN(strlen(name), 0xfffff);
}

static int compare_symbols(const void *left, const void *right, void *names)
{
	const struct symbol *a = left;
	const struct symbol *b = right;
	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	const char *a_name = (const char *)names + a->name;
	const char *b_name = (const char *)names + b->name;
	size_t a_rank = name_rank(a, a_name);
	size_t b_rank = name_rank(b, b_name);
	if (a_rank != b_rank)
		return a_rank < b_rank ? -1 : 1;
	return strcmp(a_name, b_name);
}

static void sort_and_merge(symbol_builder *builder)
{
	char *names = builder->names->str;
	sort_by_leading_key(builder->symbols);
	struct hashed_symbol *symbols = (void *)builder->symbols->data;
	guint kept = 0;
	for (guint i = 0, end = 0; i < builder->symbols->len; i++) {
		if (i == end) {
			while (end < builder->symbols->len &&
			       symbols[end].symbol.address == symbols[i].symbol.address)
				end++;
			if (end - i > 1)
				g_qsort_with_data(symbols + i, (int)(end - i), sizeof(*symbols),
						  compare_symbols, names);
		}
		if (!kept || symbols[kept - 1].hash != symbols[i].hash ||
		    compare_symbols(&symbols[kept - 1], &symbols[i], names))
			symbols[kept++] = symbols[i];
	}
	g_array_set_size(builder->symbols, kept);
}

static size_t flat_size(const struct header *header)
{
	return sizeof(*header) + header->count * (sizeof(struct symbol) + sizeof(struct link)) +
	       header->bucket_count * sizeof(uint32_t) + header->names_size;
}

symbol_table *symbol_builder_finish(symbol_builder *builder)
{
	sort_and_merge(builder);
	guint count = builder->symbols->len;
	struct header header = { count, count + 1, builder->names->len };
	struct header *flat = g_malloc0(flat_size(&header));
	*flat = header;
	struct symbol *symbols = (void *)(flat + 1);
	uint32_t *buckets = (void *)(symbols + count);
	struct link *links = (void *)(buckets + header.bucket_count);
	memcpy(links + count, builder->names->str, header.names_size);
	for (guint i = count; i--;) {
		const struct hashed_symbol *added =
			&g_array_index(builder->symbols, struct hashed_symbol, i);
		symbols[i] = added->symbol;
		links[i].hash = added->hash;
		links[i].next = buckets[links[i].hash % header.bucket_count];
		buckets[links[i].hash % header.bucket_count] = i + 1;
	}
	g_array_unref(builder->symbols);
	g_string_free(builder->names, TRUE);
	g_free(builder);
	g_autoptr(GBytes) bytes = g_bytes_new_take(flat, flat_size(&header));
	return symbol_table_from_bytes(bytes);
}

GBytes *symbol_table_bytes(const symbol_table *table)
{
	return table->bytes;
}

symbol_table *symbol_table_from_bytes(GBytes *bytes)
{
	size_t size;
	const struct header *header = g_bytes_get_data(bytes, &size);
	if (size < sizeof(*header) || !header->bucket_count || !header->names_size ||
	    header->names_size > size || flat_size(header) != size ||
	    ((const char *)header)[size - 1])
		return NULL;
	symbol_table *table = g_new(symbol_table, 1);
	table->bytes = g_bytes_ref(bytes);
	table->header = *header;
	table->symbols = (const void *)(header + 1);
	table->buckets = (const void *)(table->symbols + header->count);
	table->links = (const void *)(table->buckets + header->bucket_count);
	table->names = (const void *)(table->links + header->count);
	return table;
}

void symbol_table_free(symbol_table *table)
{
	if (!table)
		return;
	g_bytes_unref(table->bytes);
	g_free(table);
}

size_t symbol_table_count(const symbol_table *table)
{
	return table->header.count;
}

const struct symbol *symbol_table_get(const symbol_table *table, size_t index)
{
	return index < table->header.count ? &table->symbols[index] : NULL;
}

const char *symbol_name(const symbol_table *table, const struct symbol *symbol)
{
	return symbol->name < table->header.names_size ? table->names + symbol->name : "";
}

size_t symbol_table_seek(const symbol_table *table, uint64_t address)
{
	size_t low = 0;
	size_t high = table->header.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (table->symbols[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct symbol *symbol_table_at(const symbol_table *table, uint64_t address)
{
	size_t end = address == UINT64_MAX ? 0 : symbol_table_seek(table, address + 1);
	const struct symbol *sized = NULL;
	const struct symbol *unsized = NULL;
	bool passed_sized = false;
	for (size_t i = end; i-- && end - i <= LOOK_BACK_MOST;) {
		const struct symbol *symbol = &table->symbols[i];
		if (sized && symbol->address != sized->address)
			break;
		if (address - symbol->address < symbol->size)
			sized = symbol;
		else if (symbol->address == table->symbols[end - 1].address && symbol->size)
			passed_sized = true;
		else if (symbol->address == table->symbols[end - 1].address)
			unsized = symbol;
	}
	if (sized)
		return sized;
	return passed_sized ? NULL : unsized;
}

/* The first symbol called @name on the chain after @link, or from its start if @link is 0. */
static uint32_t next_named(const symbol_table *table, const char *name, uint32_t link)
{
	uint32_t hash = g_str_hash(name);
	for (;;) {
		uint32_t next = link ? table->links[link - 1].next
				     : table->buckets[hash % table->header.bucket_count];
		if (next <= link || next > table->header.count)
			return 0;
		if (table->links[next - 1].hash == hash &&
		    g_str_equal(symbol_name(table, &table->symbols[next - 1]), name))
			return next;
		link = next;
	}
}

const char *symbol_starting_at(const symbol_table *symbols, uint64_t address)
{
	const struct symbol *symbol =
		symbol_table_get(symbols, symbol_table_seek(symbols, address));
	if (!symbol || symbol->address != address || symbol->kind == SYMBOL_VARIABLE)
		return NULL;
	return symbol_name(symbols, symbol);
}

GPtrArray *symbol_table_named(const symbol_table *table, const char *name)
{
	GPtrArray *found = g_ptr_array_new();
	for (uint32_t link = next_named(table, name, 0); link; link = next_named(table, name, link))
		g_ptr_array_add(found, (void *)&table->symbols[link - 1]);
	return found;
}

const struct symbol *symbol_table_find(const symbol_table *table, const char *name)
{
	uint32_t link = next_named(table, name, 0);
	return link ? &table->symbols[link - 1] : NULL;
}

bool symbol_is_preamble(const symbol_table *table, const char *name)
{
	/* Clang's other kind of CFI has real functions such as __cfi_slowpath. */
	return g_str_has_prefix(name, "__pfx_") ||
	       (g_str_has_prefix(name, "__cfi_") &&
		symbol_table_find(table, name + strlen("__cfi_")));
}
