#include "dwarf/index/index.h"

#include <lzma.h>

#define COUNT_OF(index, table, type) ((index)->tables[table].size / sizeof(type))

static uint64_t padded(uint64_t size)
{
	return (size + 7) & ~UINT64_C(7);
}

enum {
	NS_PER_SECOND = 1000000000
};

/* Those of a coarse file system, or of an image whose times are made up. */
static bool has_whole_seconds(const elf_file *file)
{
	return !(elf_file_changed(file) % NS_PER_SECOND);
}

char *index_folder_of(const elf_file *file)
{
	enum {
		NS_PER_US = 1000,
		/* A write within the same tick of the clock would leave the same ctime. */
		TICK_US = 20000,
		COARSE_TICK_US = 3000000,
	};
	if (elf_file_build_id(file))
		return g_strdup(elf_file_build_id(file));
	int64_t age = g_get_real_time() - (int64_t)(elf_file_changed(file) / NS_PER_US);
	if (age < (has_whole_seconds(file) ? COARSE_TICK_US : TICK_US))
		return NULL;
	g_autofree char *path = g_canonicalize_filename(elf_file_path(file), NULL);
	g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
	return g_strdup_printf("00000000%.32s", sum);
}

/* Of the sections that an index is made from. A stripped Go program has its names among its data.
 */
static uint64_t sum_contents(const elf_file *file)
{
	uint64_t sum = 0;
	GElf_Shdr header;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf_file_handle(file), section)) &&
				      gelf_getshdr(section, &header);) {
		sum = lzma_crc64((const uint8_t *)&header, sizeof(header), sum);
		if (header.sh_type == SHT_NOBITS ||
		    (header.sh_flags & SHF_ALLOC && header.sh_type != SHT_DYNSYM &&
		     header.sh_type != SHT_STRTAB && !elf_file_is_go(file)))
			continue;
		struct reader image = reader_start(elf_file_image(file), header.sh_offset);
		struct bytes stored = reader_bytes(&image, header.sh_size);
		sum = lzma_crc64(stored.data, stored.size, sum);
		elf_file_release(file, stored);
	}
	return sum;
}

static uint64_t version_of(const elf_file *file)
{
	if (elf_file_build_id(file))
		return elf_file_modified(file);
	return has_whole_seconds(file) ? sum_contents(file) : elf_file_changed(file);
}

struct index_key index_key_of(const elf_file *debug)
{
	struct index_key key = { version_of(debug) };
	for (enum debug_section i = 0; i <= SECTION_COUNT; i++) {
		const struct elf_section *section =
			i < SECTION_COUNT ? debug_section_find(debug, i, "")
					  : elf_file_section_named(debug, ".symtab");
		key.sizes[i] = section ? section->size : 0;
	}
	return key;
}

bool index_load(struct debug_index *index, GBytes *bytes, const struct index_key *key)
{
	struct bytes all;
	all.data = g_bytes_get_data(bytes, &all.size);
	struct reader reader = reader_start(all, 0);
	const struct index_header *header =
		(const void *)reader_bytes(&reader, sizeof(*header)).data;
	if (!header || memcmp(header->name, INDEX_NAME, sizeof(INDEX_NAME)) != 0 ||
	    memcmp(&header->key, key, sizeof(*key)) != 0)
		return false;
	struct debug_index loaded = { 0 };
	for (enum index_table i = 0; i < TABLE_COUNT; i++) {
		loaded.tables[i] = reader_bytes(&reader, header->sizes[i]);
		reader_skip(&reader, padded(header->sizes[i]) - header->sizes[i]);
	}
	if (reader.failed || reader_left(&reader))
		return false;
	*index = loaded;
	index->owners = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	g_ptr_array_add(index->owners, g_bytes_ref(bytes));
	return true;
}

GArray *index_pieces(const struct debug_index *index, const struct index_key *key,
		     struct index_header *header)
{
	static const uint8_t zeros[8];
	*header = (struct index_header){ INDEX_NAME, *key };
	GArray *pieces = g_array_new(FALSE, FALSE, sizeof(struct bytes));
	struct bytes first = { (const uint8_t *)header, sizeof(*header) };
	g_array_append_val(pieces, first);
	for (enum index_table i = 0; i < TABLE_COUNT; i++) {
		uint64_t size = header->sizes[i] = index->tables[i].size;
		struct bytes padding = { zeros, padded(size) - size };
		if (size)
			g_array_append_val(pieces, index->tables[i]);
		if (padding.size)
			g_array_append_val(pieces, padding);
	}
	return pieces;
}

void index_clear(struct debug_index *index)
{
	g_clear_pointer(&index->owners, g_ptr_array_unref);
	*index = (struct debug_index){ 0 };
}

static const char *text_at(const struct debug_index *index, uint32_t offset)
{
	const char *text = debug_string(index->tables[TABLE_TEXT], offset);
	return text ? text : "";
}

uint32_t index_name_count(const struct debug_index *index)
{
	return (uint32_t)MAX(COUNT_OF(index, TABLE_NAMES, struct index_name), 1) - 1;
}

const char *index_name(const struct debug_index *index, uint32_t number)
{
	const struct index_name *names = (const void *)index->tables[TABLE_NAMES].data;
	return number < index_name_count(index) ? text_at(index, names[number].text) : "";
}

struct index_entries index_entries_of(const struct debug_index *index, uint32_t number)
{
	const struct index_name *names = (const void *)index->tables[TABLE_NAMES].data;
	const struct index_entry *entries = (const void *)index->tables[TABLE_ENTRIES].data;
	if (number >= index_name_count(index))
		return (struct index_entries){ 0 };
	uint32_t first = names[number].first_entry;
	uint32_t end = names[number + 1].first_entry;
	if (first >= end || end > COUNT_OF(index, TABLE_ENTRIES, struct index_entry))
		return (struct index_entries){ 0 };
	return (struct index_entries){ entries + first, end - first };
}

bool index_names_function(const struct debug_index *index, uint32_t number)
{
	struct index_entries entries = index_entries_of(index, number);
	for (size_t i = 0; i < entries.count; i++)
		if (entries.items[i].kind <= ENTRY_INLINED)
			return true;
	return false;
}

struct index_entries index_find(const struct debug_index *index, const char *name)
{
	const uint32_t *buckets = (const void *)index->tables[TABLE_BUCKETS].data;
	size_t count = COUNT_OF(index, TABLE_BUCKETS, uint32_t);
	size_t first = index_first_bucket(g_str_hash(name), count);
	for (size_t tries = 0; tries < count; tries++) {
		uint32_t link = buckets[(first + tries) % count];
		if (!link)
			break;
		if (g_str_equal(index_name(index, link - 1), name))
			return index_entries_of(index, link - 1);
	}
	return (struct index_entries){ 0 };
}

const struct index_range *index_range_at(const struct debug_index *index, enum index_table table,
					 uint64_t address)
{
	const struct index_range *ranges = (const void *)index->tables[table].data;
	size_t low = 0;
	size_t high = COUNT_OF(index, table, struct index_range);
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (ranges[middle].low <= address)
			low = middle + 1;
		else
			high = middle;
	}
	while (low > 1 && ranges[low - 2].low == ranges[low - 1].low)
		low--;
	return low && address - ranges[low - 1].low < ranges[low - 1].size ? &ranges[low - 1]
									   : NULL;
}

uint32_t index_file_count(const struct debug_index *index)
{
	return (uint32_t)MAX(COUNT_OF(index, TABLE_FILES, struct index_file), 1) - 1;
}

const char *index_file(const struct debug_index *index, uint32_t number)
{
	const struct index_file *files = (const void *)index->tables[TABLE_FILES].data;
	return number < index_file_count(index) ? text_at(index, files[number].text) : "";
}

size_t index_file_functions(const struct debug_index *index, uint32_t number,
			    const struct index_function **first)
{
	const struct index_file *files = (const void *)index->tables[TABLE_FILES].data;
	if (number >= index_file_count(index))
		return 0;
	uint32_t start = files[number].first_function;
	uint32_t end = files[number + 1].first_function;
	if (start >= end || end > COUNT_OF(index, TABLE_FUNCTIONS, struct index_function))
		return 0;
	*first = (const struct index_function *)index->tables[TABLE_FUNCTIONS].data + start;
	return end - start;
}
