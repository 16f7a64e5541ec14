#include "dwarf/index/index_build.h"

#include "base/error.h"
#include "base/log.h"
#include "base/sort.h"
#include "dwarf/index/index_merge.h"
#include "dwarf/location/call_frames.h"
#include "dwarf/read/unit_set.h"
#include "elf/file_symbols.h"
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
	int *is_scanned;
	int next_unit;
	GMutex merging;
	struct merge *merge;
	guint next_merged;
};

struct worker {
	struct job *job;
	struct scanner scanner;
	GThread *thread;
};

/* Whichever thread is free merges the units that are next, and gives their pages back. */
static void merge_ready(struct job *job)
{
	const uint64_t *offsets = (const void *)job->offsets->data;
	if (!g_mutex_trylock(&job->merging))
		return;
	for (guint i = job->next_merged;
	     i < job->offsets->len && g_atomic_int_get(&job->is_scanned[i]);
	     i = ++job->next_merged) {
		merge_unit(job->merge, i, &job->found[i]);
		scanned_unit_clear(&job->found[i]);
		log_progress("Indexing debug info", offsets[i],
			     job->sections->data[SECTION_INFO].size);
		if (i &&
		    offsets[i] / BYTES_BETWEEN_RELEASES > offsets[i - 1] / BYTES_BETWEEN_RELEASES)
			elf_file_release(job->sections->file,
					 (struct bytes){ job->sections->data[SECTION_INFO].data,
							 offsets[i] });
	}
	g_mutex_unlock(&job->merging);
}

static void *work(void *data)
{
	struct worker *worker = data;
	struct job *job = worker->job;
	for (;;) {
		guint number = (guint)g_atomic_int_add(&job->next_unit, 1);
		if (number >= job->offsets->len ||
		    g_array_index(job->offsets, uint64_t, number) & UNIT_IN_TYPES)
			return NULL;
		scanner_scan(&worker->scanner, number, &job->found[number]);
		g_atomic_int_set(&job->is_scanned[number], 1);
		merge_ready(job);
	}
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
	index_keep_bytes(index, TABLE_SYMBOLS, g_bytes_ref(symbol_table_bytes(symbols)));
	GArray *frames = call_frames_list(sections);
	sort_by_leading_key(frames);
	index_keep_array(index, TABLE_FRAMES, frames);
}

void index_build(struct debug_index *index, elf_file *code, const struct debug_sections *sections,
		 const struct debug_sections *shared, GError **damage)
{
	*index = (struct debug_index){ .owners = g_ptr_array_new_with_free_func(
					       (GDestroyNotify)g_bytes_unref) };
	bool damaged = false;
	GArray *offsets = unit_offsets_read(sections, &damaged);
	GArray *shared_offsets = unit_offsets_read(shared, &damaged);
	struct job job = { sections, offsets, g_new0(struct scanned_unit, offsets->len),
			   g_new0(int, offsets->len), .merge = merge_new() };
	g_mutex_init(&job.merging);

	size_t count = 1;
	while (count < MIN(g_get_num_processors(), THREADS_MOST) &&
	       count * BYTES_PER_THREAD <= sections->data[SECTION_INFO].size)
		count++;
	g_autofree struct worker *workers = g_new(struct worker, count);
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

	merge_ready(&job);
	merge_finish(job.merge, index);
	log_progress(NULL, 0, 0);
	g_mutex_clear(&job.merging);
	g_free(job.is_scanned);
	g_free(job.found);
	for (size_t i = 0; i < count; i++) {
		if (!*damage)
			*damage = g_steal_pointer(&workers[i].scanner.units->first_error);
		scanner_clear(&workers[i].scanner);
	}
	if (damaged && !*damage)
		error_set(damage, ERROR_BAD_DATA, "a unit's header in .debug_info of %s is damaged",
			  elf_file_path(sections->file));
	index_keep_array(index, TABLE_UNITS, offsets);
	index_keep_array(index, TABLE_SHARED_UNITS, shared_offsets);
	keep_sections(index, TABLE_SECTIONS, sections);
	keep_sections(index, TABLE_SHARED_SECTIONS, shared);
}
