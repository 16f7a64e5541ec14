#include "dwarf/read/file_table.h"

/* Names are decoded when asked for: a kernel unit lists hundreds, and a query needs two or three.
 */
struct file_table {
	struct encoding encoding;
	struct reader formats[2]; /* DWARF 5: the fields of a folder and of a file. */
	GPtrArray *entries[2];	  /* Where each folder and file starts. */
	const uint8_t *end;
	GHashTable *paths;
};

enum {
	FOLDERS,
	FILES
};

struct name_entry {
	const char *name;
	uint64_t folder;
};

bool line_header_read(const struct unit *unit, struct line_header *header)
{
	struct reader section =
		reader_start(unit->set->sections->data[SECTION_LINE], unit->line_offset);
	struct encoding *encoding = &header->encoding;
	*encoding = unit->encoding;
	header->program = debug_read_contribution(&section, &encoding->offset_size);
	uint64_t version = reader_uint(&header->program, 2);
	encoding->version = (uint8_t)version;
	reader_skip(&header->program, version >= 5 ? 2 : 0);
	uint64_t length = reader_uint(&header->program, encoding->offset_size);

	struct reader reader = reader_start(reader_bytes(&header->program, length), 0);
	header->instruction_length = reader_u8(&reader);
	reader_skip(&reader, version >= 4 ? 1 : 0);
	header->default_is_statement = reader_u8(&reader);
	header->line_base = (int8_t)reader_u8(&reader);
	header->line_range = reader_u8(&reader);
	header->opcode_base = reader_u8(&reader);
	header->operand_counts = reader_bytes(&reader, header->opcode_base - 1U);
	header->names = reader;
	return !reader.failed && version >= 2 && version <= 5 && header->line_range;
}

/* With no @entry, only moves past it. */
static void read_entry(struct unit *unit, int kind, struct reader *reader, struct name_entry *entry)
{
	const struct file_table *table = unit->files;
	if (table->encoding.version < 5) {
		struct name_entry old = { reader_string(reader) };
		if (kind == FILES) {
			old.folder = reader_uleb(reader);
			reader_uleb(reader);
			reader_uleb(reader);
		}
		if (entry)
			*entry = old;
		return;
	}
	struct reader format = table->formats[kind];
	for (unsigned fields = reader_u8(&format); fields; fields--) {
		uint64_t content = reader_uleb(&format);
		struct form_value value;
		form_read(reader, &table->encoding, (unsigned)reader_uleb(&format), &value);
		if (!entry)
			continue;
		const struct bytes *data = unit->set->sections->data;
		if (content == DW_LNCT_directory_index)
			entry->folder = value.number;
		else if (content == DW_LNCT_path && value.form == DW_FORM_line_strp)
			entry->name = debug_string(data[SECTION_LINE_STR], value.number);
		else if (content == DW_LNCT_path)
			entry->name = attribute_string(&(struct attribute){ unit, .value = value });
	}
}

static void find_entries(struct unit *unit, int kind, struct reader *reader)
{
	struct file_table *table = unit->files;
	uint64_t count = UINT64_MAX;
	if (table->encoding.version < 5) {
		g_ptr_array_add(table->entries[kind], NULL); /* These count from 1. */
	} else {
		table->formats[kind] = *reader;
		for (unsigned numbers = reader_u8(reader) * 2U; numbers; numbers--)
			reader_uleb(reader);
		count = reader_uleb(reader);
	}
	for (; count && reader_left(reader); count--) {
		const uint8_t *start = reader->at;
		if (table->encoding.version < 5 && !*start) {
			reader_skip(reader, 1);
			return;
		}
		read_entry(unit, kind, reader, NULL);
		if (reader->at == start)
			return;
		g_ptr_array_add(table->entries[kind], (void *)start);
	}
}

static struct file_table *unit_files(struct unit *unit)
{
	if (unit->files)
		return unit->files;
	struct file_table *table = unit->files = g_new0(struct file_table, 1);
	table->entries[FOLDERS] = g_ptr_array_new();
	table->entries[FILES] = g_ptr_array_new();
	table->paths = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	struct line_header header;
	if (line_header_read(unit, &header)) {
		table->encoding = header.encoding;
		table->end = header.names.end;
		find_entries(unit, FOLDERS, &header.names);
		find_entries(unit, FILES, &header.names);
	}
	return table;
}

void file_table_free(struct file_table *table)
{
	if (!table)
		return;
	g_ptr_array_unref(table->entries[FOLDERS]);
	g_ptr_array_unref(table->entries[FILES]);
	g_hash_table_unref(table->paths);
	g_free(table);
}

static struct name_entry entry_at(struct unit *unit, int kind, uint64_t index)
{
	const struct file_table *table = unit_files(unit);
	struct name_entry entry = { 0 };
	if (index < table->entries[kind]->len && table->entries[kind]->pdata[index])
		read_entry(unit, kind,
			   &(struct reader){ table->entries[kind]->pdata[index], table->end },
			   &entry);
	return entry;
}

uint32_t unit_file_count(struct unit *unit)
{
	return unit_files(unit)->entries[FILES]->len;
}

static void append_components(GString *out, const char *path)
{
	if (*path == '/')
		g_string_assign(out, "/");
	while (*path) {
		size_t length = strcspn(path, "/");
		const char *slash = strrchr(out->str, '/');
		const char *last = slash ? slash + 1 : out->str;
		if (length == 2 && !strncmp(path, "..", 2) && *last && strcmp(last, "..") != 0) {
			g_string_truncate(out, slash ? MAX((size_t)(slash - out->str), 1) : 0);
		} else if (length > 1 || (length && *path != '.')) {
			if (*last)
				g_string_append_c(out, '/');
			g_string_append_len(out, path, (gssize)length);
		}
		path += length + (path[length] == '/');
	}
}

char *path_normalize(const char *path)
{
	GString *out = g_string_new(NULL);
	append_components(out, path);
	return g_string_free(out, FALSE);
}

const char *unit_file(struct unit *unit, uint64_t index)
{
	struct file_table *table = unit_files(unit);
	if (index >= table->entries[FILES]->len)
		return NULL;
	char *path = g_hash_table_lookup(table->paths, GUINT_TO_POINTER(index));
	if (path)
		return path;
	struct name_entry file = entry_at(unit, FILES, index);
	if (!file.name)
		return NULL;
	/* Folder 0 is the compilation folder, which the others are relative to. */
	const char *base = entry_at(unit, FOLDERS, 0).name;
	const char *parts[] = { base ? base : unit->directory,
				file.folder ? entry_at(unit, FOLDERS, file.folder).name : NULL,
				file.name };
	GString *out = g_string_sized_new(100);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (parts[i])
			append_components(out, parts[i]);
	path = g_string_free(out, FALSE);
	g_hash_table_insert(table->paths, GUINT_TO_POINTER(index), path);
	return path;
}

static const char *last_component(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

static const char *file_if_named_like(struct unit *unit, uint64_t index, const char *path)
{
	const char *name = entry_at(unit, FILES, index).name;
	if (!name || !g_str_equal(last_component(name), last_component(path)))
		return NULL;
	return unit_file(unit, index);
}

bool unit_file_is(struct unit *unit, uint64_t index, const char *path)
{
	return !g_strcmp0(file_if_named_like(unit, index, path), path);
}

bool unit_file_matches(struct unit *unit, uint64_t index, const char *typed)
{
	const char *path = file_if_named_like(unit, index, typed);
	return path && path_matches(path, typed);
}

bool path_matches(const char *path, const char *typed)
{
	/* As a compiler names a file from a build folder. */
	while (g_str_has_prefix(typed, "../") || g_str_has_prefix(typed, "./"))
		typed = strchr(typed, '/') + 1;
	if (!g_str_has_suffix(path, typed))
		return false;
	size_t start = strlen(path) - strlen(typed);
	return !start || path[start - 1] == '/';
}
