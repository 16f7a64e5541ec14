#include "dwarf/index_build.h"

#include <stdlib.h>

#include "base/error.h"
#include "dwarf/call_frames.h"
#include "dwarf/scan.h"
#include "elf/symbols.h"

enum {
	THREADS_MOST = 16,
	BYTES_PER_THREAD = 1 << 20,
	BYTES_BETWEEN_RELEASES = 8 << 20,
};

struct job {
	const struct debug_sections *sections;
	const GArray *offsets;
	struct scanned_unit *found;
	int next_unit;
};

struct worker {
	struct job *job;
	struct scanner scanner;
	GThread *thread;
};

static void *work(void *data)
{
	struct worker *worker = data;
	struct job *job = worker->job;
	const uint64_t *offsets = (const void *)job->offsets->data;
	struct bytes info = job->sections->data[SECTION_INFO];
	for (;;) {
		guint number = (guint)g_atomic_int_add(&job->next_unit, 1);
		if (number >= job->offsets->len || offsets[number] & UNIT_IN_TYPES)
			return NULL;
		scanner_scan(&worker->scanner, number, &job->found[number]);

		/* Whoever crosses a boundary gives back the stretch before the last one. */
		uint64_t stretch = offsets[number] / BYTES_BETWEEN_RELEASES;
		uint64_t before = number ? offsets[number - 1] / BYTES_BETWEEN_RELEASES : 0;
		if (stretch > before && before)
			elf_file_release(
				job->sections->file,
				(struct bytes){ info.data, before * BYTES_BETWEEN_RELEASES });
	}
}

static void keep_bytes(struct debug_index *index, enum index_table table, GBytes *bytes)
{
	index->tables[table].data = g_bytes_get_data(bytes, &index->tables[table].size);
	g_ptr_array_add(index->owners, bytes);
}

static void keep_array(struct debug_index *index, enum index_table table, GArray *array)
{
	size_t size = (size_t)array->len * g_array_get_element_size(array);
	keep_bytes(index, table, g_bytes_new_take(g_array_free(array, FALSE), size));
}

/* Numbers each text in the order that it is first met. */
struct numbering {
	GHashTable *numbers;
	GArray *records; /* struct index_name, or struct index_file, which is laid out alike. */
};

static uint32_t number_of(struct numbering *numbering, GString *texts, const char *text)
{
	uint32_t link = GPOINTER_TO_UINT(g_hash_table_lookup(numbering->numbers, text));
	if (link)
		return link - 1;
	struct index_name record = { (uint32_t)texts->len };
	g_string_append_len(texts, text, (gssize)strlen(text) + 1);
	g_array_append_val(numbering->records, record);
	g_hash_table_insert(numbering->numbers, (void *)text,
			    GUINT_TO_POINTER(numbering->records->len));
	return numbering->records->len - 1;
}

struct declaration {
	uint32_t file;
	struct index_function function;
};

struct name_state {
	const char *last_path;
	uint32_t last_line;
	bool is_declared;
};

struct merge {
	GString *texts;
	struct numbering names;
	struct numbering files;
	GArray *states;
	GArray *declarations;
	GArray *ranges;
	GArray *numbers;
};

static uint32_t merge_name(struct merge *merge, const struct scanned_name *name)
{
	uint32_t number = number_of(&merge->names, merge->texts, name->text);
	if (number == merge->states->len)
		g_array_set_size(merge->states, number + 1);
	struct name_state *state = &g_array_index(merge->states, struct name_state, number);
	if (!name->path ||
	    (state->last_line == name->line && !g_strcmp0(state->last_path, name->path)))
		return number;
	state->last_path = name->path;
	state->last_line = name->line;
	struct declaration declaration = { number_of(&merge->files, merge->texts, name->path),
					   { name->line, number } };
	g_array_append_val(merge->declarations, declaration);
	return number;
}

/* Gives the unit's entries their names' numbers, and counts them in `first_entry`. */
static void merge_unit(struct merge *merge, struct scanned_unit *unit)
{
	g_array_set_size(merge->numbers, unit->names->len);
	uint32_t *numbers = (void *)merge->numbers->data;
	for (guint i = 0; i < unit->names->len; i++)
		numbers[i] = merge_name(merge, &g_array_index(unit->names, struct scanned_name, i));
	struct index_entry *entries = (void *)unit->entries->data;
	guint kept = 0;
	for (guint i = 0; i < unit->entries->len; i++) {
		struct index_entry entry = entries[i];
		entry.unit = numbers[entry.unit];
		if (entry.kind == ENTRY_DECLARATION) {
			struct name_state *state =
				&g_array_index(merge->states, struct name_state, entry.unit);
			if (state->is_declared)
				continue;
			state->is_declared = true;
		}
		g_array_index(merge->names.records, struct index_name, entry.unit).first_entry++;
		entries[kept++] = entry;
	}
	g_array_set_size(unit->entries, kept);
	g_array_append_vals(merge->ranges, unit->ranges->data, unit->ranges->len);
}

static GArray *sort_entries(GArray *records, const struct scanned_unit *units, uint32_t count)
{
	g_array_set_size(records, records->len + 1);
	struct index_name *names = (void *)records->data;
	for (guint i = 1; i < records->len; i++)
		names[i].first_entry += names[i - 1].first_entry;
	GArray *entries = g_array_new(FALSE, FALSE, sizeof(struct index_entry));
	g_array_set_size(entries, names[records->len - 1].first_entry);
	for (uint32_t unit = count; unit--;) {
		for (guint i = units[unit].entries ? units[unit].entries->len : 0; i--;) {
			struct index_entry entry =
				g_array_index(units[unit].entries, struct index_entry, i);
			uint32_t place = --names[entry.unit].first_entry;
			entry.unit = unit;
			g_array_index(entries, struct index_entry, place) = entry;
		}
	}
	return entries;
}

static GArray *hash_names(const GArray *records, const char *texts)
{
	/* With a prime size and under half full, quadratic probing always finds a free bucket. */
	size_t count = g_spaced_primes_closest(records->len * 2 + 1);
	count = MAX(count, (size_t)records->len * 2 + 1);
	GArray *array = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	uint32_t *buckets = (void *)g_array_set_size(array, (guint)count)->data;
	for (guint i = 0; i < records->len; i++) {
		size_t hash = g_str_hash(texts + g_array_index(records, struct index_name, i).text);
		size_t tries = 0;
		while (buckets[(hash + tries * tries) % count])
			tries++;
		buckets[(hash + tries * tries) % count] = i + 1;
	}
	return array;
}

static int compare_numbers(uint64_t left, uint64_t right)
{
	return (left > right) - (left < right);
}

static int compare_declarations(const void *left, const void *right)
{
	const struct declaration *a = left;
	const struct declaration *b = right;
	if (a->file != b->file)
		return compare_numbers(a->file, b->file);
	if (a->function.line != b->function.line)
		return compare_numbers(a->function.line, b->function.line);
	return compare_numbers(a->function.name, b->function.name);
}

static GArray *sort_functions(GArray *files, GArray *declarations)
{
	g_array_sort(declarations, compare_declarations);
	const struct declaration *all = (const void *)declarations->data;
	GArray *functions = g_array_new(FALSE, FALSE, sizeof(struct index_function));
	g_array_set_size(files, files->len + 1);
	for (guint i = 0; i < declarations->len; i++) {
		if (!i || compare_declarations(&all[i - 1], &all[i]))
			g_array_append_val(functions, all[i].function);
		g_array_index(files, struct index_file, all[i].file + 1).first_function =
			functions->len;
	}
	return functions;
}

/* The sort is stable, so ranges that start together stay in the order of their units. */
static int compare_ranges(const void *left, const void *right)
{
	return compare_numbers(((const struct index_range *)left)->low,
			       ((const struct index_range *)right)->low);
}

static struct numbering numbering_new(void)
{
	return (struct numbering){ g_hash_table_new(g_str_hash, g_str_equal),
				   g_array_new(FALSE, TRUE, sizeof(struct index_name)) };
}

static void merge_units(struct debug_index *index, struct scanned_unit *units, uint32_t count)
{
	g_autoptr(GArray) states = g_array_new(FALSE, TRUE, sizeof(struct name_state));
	g_autoptr(GArray) declarations = g_array_new(FALSE, FALSE, sizeof(struct declaration));
	g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	struct merge merge = { g_string_new_len("", 1),
			       numbering_new(),
			       numbering_new(),
			       states,
			       declarations,
			       g_array_new(FALSE, FALSE, sizeof(struct index_range)),
			       numbers };
	for (uint32_t i = 0; i < count; i++)
		if (units[i].names)
			merge_unit(&merge, &units[i]);
	g_hash_table_unref(merge.names.numbers);
	g_hash_table_unref(merge.files.numbers);

	keep_array(index, TABLE_BUCKETS, hash_names(merge.names.records, merge.texts->str));
	keep_array(index, TABLE_ENTRIES, sort_entries(merge.names.records, units, count));
	keep_array(index, TABLE_NAMES, merge.names.records);
	keep_array(index, TABLE_FUNCTIONS, sort_functions(merge.files.records, declarations));
	keep_array(index, TABLE_FILES, merge.files.records);
	g_array_sort(merge.ranges, compare_ranges);
	keep_array(index, TABLE_RANGES, merge.ranges);
	keep_bytes(index, TABLE_TEXT, g_string_free_to_bytes(merge.texts));
}

static void keep_sections(struct debug_index *index, enum index_table first,
			  const struct debug_sections *sections)
{
	for (enum debug_section i = 0; sections->file && i < SECTION_COUNT; i++)
		if (!elf_file_maps(sections->file, sections->data[i]))
			index->tables[first + i] = sections->data[i];
}

/* What needs no units. The calling thread does it while the others scan. */
static void build_other_tables(struct debug_index *index, elf_file *code,
			       const struct debug_sections *sections)
{
	g_autoptr(symbol_table) symbols = symbol_table_read(code, sections->file);
	keep_bytes(index, TABLE_SYMBOLS, g_bytes_ref(symbol_table_bytes(symbols)));
	GArray *frames = call_frames_list(sections);
	g_array_sort(frames, compare_ranges);
	keep_array(index, TABLE_FRAMES, frames);
}

void index_build(struct debug_index *index, elf_file *code, const struct debug_sections *sections,
		 const struct debug_sections *shared, GError **damage)
{
	*index = (struct debug_index){ .owners = g_ptr_array_new_with_free_func(
					       (GDestroyNotify)g_bytes_unref) };
	bool damaged = false;
	GArray *offsets = unit_offsets_read(sections, &damaged);
	GArray *shared_offsets = unit_offsets_read(shared, &damaged);
	struct job job = { sections, offsets, g_new0(struct scanned_unit, offsets->len) };
	elf_file_release(sections->file, sections->data[SECTION_INFO]);

	struct worker workers[THREADS_MOST];
	size_t count = MIN(g_get_num_processors(), THREADS_MOST);
	count = MIN(count, sections->data[SECTION_INFO].size / BYTES_PER_THREAD + 1);
	for (size_t i = 0; i < count; i++) {
		struct unit_set *common = NULL;
		if (shared->file)
			common = unit_set_new(shared, (const void *)shared_offsets->data,
					      shared_offsets->len, NULL);
		workers[i] = (struct worker){ &job };
		scanner_init(
			&workers[i].scanner,
			unit_set_new(sections, (const void *)offsets->data, offsets->len, common));
		if (i)
			workers[i].thread = g_thread_try_new("index", work, &workers[i], NULL);
	}
	build_other_tables(index, code, sections);
	work(&workers[0]);
	for (size_t i = 0; i < count; i++)
		if (workers[i].thread)
			g_thread_join(workers[i].thread);

	merge_units(index, job.found, offsets->len);
	for (guint i = 0; i < offsets->len; i++)
		scanned_unit_clear(&job.found[i]);
	g_free(job.found);
	for (size_t i = 0; i < count; i++) {
		if (!*damage)
			*damage = g_steal_pointer(&workers[i].scanner.units->first_error);
		scanner_clear(&workers[i].scanner);
	}
	if (damaged && !*damage)
		error_set(damage, ERROR_BAD_DATA, "a unit's header in .debug_info of %s is damaged",
			  elf_file_path(sections->file));
	keep_array(index, TABLE_UNITS, offsets);
	keep_array(index, TABLE_SHARED_UNITS, shared_offsets);
	keep_sections(index, TABLE_SECTIONS, sections);
	keep_sections(index, TABLE_SHARED_SECTIONS, shared);
}
