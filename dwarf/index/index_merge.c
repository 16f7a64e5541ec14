#include "dwarf/index/index_merge.h"

#include "base/sort.h"

struct text_slot {
	uint32_t hash;
	uint32_t link; /* A number plus one, or 0. */
};

/*
 * Numbers each text in the order that it is first met. The scanner has hashed the texts while they
 * were in its cache, and the table becomes the index's own.
 */
struct numbering {
	struct text_slot *slots;
	uint32_t size;	 /* A power of two. */
	GArray *records; /* struct index_name, or struct index_file, which is laid out alike. */
	GPtrArray *sources;
};

struct declaration {
	uint64_t place; /* The file's number, then the line. */
	uint32_t name;
};

struct name_state {
	uint32_t last_path_hash;
	uint32_t last_line;
	bool is_declared;
};

struct numbered_entry {
	struct index_entry entry;
	uint32_t name;
};

struct merge {
	GString *texts;
	struct numbering names;
	struct numbering files;
	GArray *states;
	GArray *declarations;
	GArray *entries;
	GArray *ranges;
	GArray *numbers;
};

static struct numbering numbering_new(void)
{
	enum {
		FIRST_SIZE = 64
	};
	return (struct numbering){ g_new0(struct text_slot, FIRST_SIZE), FIRST_SIZE,
				   g_array_new(FALSE, TRUE, sizeof(struct index_name)),
				   g_ptr_array_new() };
}

static void numbering_grow(struct numbering *numbering)
{
	g_autofree struct text_slot *old = numbering->slots;
	uint32_t old_size = numbering->size;
	numbering->size *= 2;
	numbering->slots = g_new0(struct text_slot, numbering->size);
	for (uint32_t i = 0; i < old_size; i++) {
		uint32_t at = index_first_bucket(old[i].hash, numbering->size);
		while (old[i].link && numbering->slots[at].link)
			at = (at + 1) & (numbering->size - 1);
		if (old[i].link)
			numbering->slots[at] = old[i];
	}
}

static uint32_t number_of(struct numbering *numbering, GString *texts, const char *text,
			  uint32_t hash)
{
	uint32_t at = index_first_bucket(hash, numbering->size);
	for (; numbering->slots[at].link; at = (at + 1) & (numbering->size - 1)) {
		uint32_t number = numbering->slots[at].link - 1;
		if (numbering->slots[at].hash == hash &&
		    (numbering->sources->pdata[number] == text ||
		     g_str_equal(numbering->sources->pdata[number], text)))
			return number;
	}
	struct index_name record = { (uint32_t)texts->len };
	g_string_append_len(texts, text, (gssize)strlen(text) + 1);
	g_array_append_val(numbering->records, record);
	g_ptr_array_add(numbering->sources, (void *)text);
	numbering->slots[at] = (struct text_slot){ hash, numbering->records->len };
	if (numbering->records->len > numbering->size / 2)
		numbering_grow(numbering);
	return numbering->records->len - 1;
}

static void numbering_clear(struct numbering *numbering)
{
	g_free(numbering->slots);
	g_ptr_array_unref(numbering->sources);
}

struct merge *merge_new(void)
{
	struct merge *merge = g_new(struct merge, 1);
	*merge = (struct merge){
		g_string_new_len("", 1),
		numbering_new(),
		numbering_new(),
		g_array_new(FALSE, TRUE, sizeof(struct name_state)),
		g_array_new(FALSE, FALSE, sizeof(struct declaration)),
		g_array_new(FALSE, FALSE, sizeof(struct numbered_entry)),
		g_array_new(FALSE, FALSE, sizeof(struct index_range)),
		g_array_new(FALSE, FALSE, sizeof(uint32_t)),
	};
	return merge;
}

static uint32_t merge_name(struct merge *merge, const struct scanned_name *name)
{
	uint32_t number = number_of(&merge->names, merge->texts, name->text, name->hash);
	if (number == merge->states->len)
		g_array_set_size(merge->states, number + 1);
	struct name_state *state = &g_array_index(merge->states, struct name_state, number);
	if (!name->path ||
	    (state->last_line == name->line && state->last_path_hash == name->path_hash))
		return number;
	state->last_path_hash = name->path_hash;
	state->last_line = name->line;
	uint64_t file = number_of(&merge->files, merge->texts, name->path, name->path_hash);
	struct declaration declaration = { file << 32 | name->line, number };
	g_array_append_val(merge->declarations, declaration);
	return number;
}

void merge_unit(struct merge *merge, uint32_t number, const struct scanned_unit *unit)
{
	if (!unit->names)
		return;
	uint32_t *numbers = (void *)g_array_set_size(merge->numbers, unit->names->len)->data;
	for (guint i = 0; i < unit->names->len; i++)
		__builtin_prefetch(&merge->names.slots[index_first_bucket(
			g_array_index(unit->names, struct scanned_name, i).hash,
			merge->names.size)]);
	for (guint i = 0; i < unit->names->len; i++)
		numbers[i] = merge_name(merge, &g_array_index(unit->names, struct scanned_name, i));
	guint count = merge->entries->len;
	g_array_set_size(merge->entries, count + unit->entries->len);
	for (guint i = 0; i < unit->entries->len; i++) {
		struct index_entry entry = g_array_index(unit->entries, struct index_entry, i);
		uint32_t name = numbers[entry.unit];
		if (entry.kind == ENTRY_DECLARATION) {
			struct name_state *state =
				&g_array_index(merge->states, struct name_state, name);
			if (state->is_declared)
				continue;
			state->is_declared = true;
		}
		g_array_index(merge->names.records, struct index_name, name).first_entry++;
		entry.unit = number;
		g_array_index(merge->entries, struct numbered_entry, count++) =
			(struct numbered_entry){ entry, name };
	}
	g_array_set_size(merge->entries, count);
	g_array_append_vals(merge->ranges, unit->ranges->data, unit->ranges->len);
}

/* Each record's `first_entry` comes in as its count. */
static GArray *sort_entries(GArray *records, const GArray *numbered)
{
	struct index_name *names = (void *)g_array_set_size(records, records->len + 1)->data;
	for (guint i = 1; i < records->len; i++)
		names[i].first_entry += names[i - 1].first_entry;
	GArray *entries = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(struct index_entry)),
					   numbered->len);
	for (guint i = numbered->len; i--;) {
		const struct numbered_entry *one =
			&g_array_index(numbered, struct numbered_entry, i);
		g_array_index(entries, struct index_entry, --names[one->name].first_entry) =
			one->entry;
	}
	return entries;
}

static GArray *buckets_of(const struct numbering *numbering)
{
	GArray *buckets =
		g_array_set_size(g_array_new(FALSE, FALSE, sizeof(uint32_t)), numbering->size);
	for (uint32_t i = 0; i < numbering->size; i++)
		g_array_index(buckets, uint32_t, i) = numbering->slots[i].link;
	return buckets;
}

static GArray *sort_functions(GArray *files, GArray *declarations)
{
	sort_by_leading_key(declarations);
	const struct declaration *all = (const void *)declarations->data;
	GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct index_function));
	g_array_set_size(files, files->len + 1);
	for (guint i = 0; i < declarations->len; i++) {
		if (!i || all[i - 1].place != all[i].place || all[i - 1].name != all[i].name)
			g_array_append_vals(
				functions,
				&(struct index_function){ (uint32_t)all[i].place, all[i].name }, 1);
		g_array_index(files, struct index_file, (all[i].place >> 32) + 1).first_function =
			functions->len;
	}
	return functions;
}

void index_keep_bytes(struct debug_index *index, enum index_table table, GBytes *bytes)
{
	index->tables[table].data = g_bytes_get_data(bytes, &index->tables[table].size);
	g_ptr_array_add(index->owners, bytes);
}

void index_keep_array(struct debug_index *index, enum index_table table, GArray *array)
{
	size_t size = (size_t)array->len * g_array_get_element_size(array);
	index_keep_bytes(index, table, g_bytes_new_take(g_array_free(array, FALSE), size));
}

void merge_finish(struct merge *merge, struct debug_index *index)
{
	index_keep_array(index, TABLE_BUCKETS, buckets_of(&merge->names));
	index_keep_array(index, TABLE_ENTRIES, sort_entries(merge->names.records, merge->entries));
	index_keep_array(index, TABLE_NAMES, merge->names.records);
	index_keep_array(index, TABLE_FUNCTIONS,
			 sort_functions(merge->files.records, merge->declarations));
	index_keep_array(index, TABLE_FILES, merge->files.records);
	sort_by_leading_key(merge->ranges);
	index_keep_array(index, TABLE_RANGES, merge->ranges);
	index_keep_bytes(index, TABLE_TEXT, g_string_free_to_bytes(merge->texts));
	numbering_clear(&merge->names);
	numbering_clear(&merge->files);
	g_array_unref(merge->states);
	g_array_unref(merge->declarations);
	g_array_unref(merge->entries);
	g_array_unref(merge->numbers);
	g_free(merge);
}
