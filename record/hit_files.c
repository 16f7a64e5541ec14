#include "record/hit_files.h"

#include <stdlib.h>

enum {
	PAGE_BITS = 12,
	RECENT_PAGES = 256,
	MOST_PAGES = 65536, /* Then they are matched with the maps, and forgotten. */
	MOST_RANGES = 1024, /* A file that is mapped more often is simply taken. */
};

struct page_range {
	size_t first, last;
};

struct hit_files {
	GPtrArray *files;
	GHashTable *by_identity;
	GHashTable *pages;
	size_t recent[RECENT_PAGES]; /* Spares most samples the hash table. */
	bool takes_all;
};

static void free_file(void *data)
{
	struct hit_file *file = data;
	g_free(file->name);
	g_free(file->build_id);
	g_array_unref(file->ranges);
	g_free(file);
}

hit_files *hit_files_new(bool takes_all)
{
	hit_files *files = g_new0(hit_files, 1);
	files->files = g_ptr_array_new_with_free_func(free_file);
	files->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	files->pages = g_hash_table_new(NULL, NULL);
	files->takes_all = takes_all;
	return files;
}

void hit_files_free(hit_files *files)
{
	if (!files)
		return;
	g_ptr_array_unref(files->files);
	g_hash_table_unref(files->by_identity);
	g_hash_table_unref(files->pages);
	g_free(files);
}

static struct hit_file *find_file(hit_files *files, const char *name, const char *build_id)
{
	g_autofree char *identity = g_strconcat(build_id, " ", name, NULL);
	struct hit_file *file = g_hash_table_lookup(files->by_identity, identity);
	if (file)
		return file;
	file = g_new0(struct hit_file, 1);
	file->name = g_strdup(g_str_has_prefix(name, PERF_KERNEL_NAME) ? PERF_KERNEL_NAME : name);
	file->build_id = *build_id ? g_strdup(build_id) : NULL;
	file->ranges = g_array_new(FALSE, FALSE, sizeof(struct page_range));
	g_ptr_array_add(files->files, file);
	g_hash_table_insert(files->by_identity, g_steal_pointer(&identity), file);
	return file;
}

void hit_files_add_map(hit_files *files, const struct perf_event_header *record)
{
	const struct perf_record_mmap *map = (const void *)record;
	const struct perf_record_mmap2 *map2 = (const void *)record;
	const char *name = record->type == PERF_RECORD_MMAP2 ? map2->name : map->name;
	bool in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
	if (record->misc & PERF_RECORD_MISC_MMAP_DATA || g_str_has_prefix(name, "//"))
		return;

	g_autoptr(GString) build_id = g_string_new(NULL);
	if (record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		for (size_t i = 0; i < MIN(map2->build_id_size, sizeof(map2->build_id)); i++)
			g_string_append_printf(build_id, "%02x", map2->build_id[i]);

	struct hit_file *file = find_file(files, name, build_id->str);
	file->in_kernel = in_kernel;
	file->process = (pid_t)map->pid;
	file->is_hit |= (files->takes_all && !in_kernel) || file->ranges->len == MOST_RANGES;
	struct page_range range = { map->start >> PAGE_BITS,
				    (map->start + map->length - 1) >> PAGE_BITS };
	if (!file->is_hit)
		g_array_append_val(file->ranges, range);
}

void hit_files_add_address(hit_files *files, uint64_t address)
{
	size_t page = address >> PAGE_BITS;
	if (files->recent[page % RECENT_PAGES] == page || address >= (uint64_t)PERF_CONTEXT_MAX)
		return;
	files->recent[page % RECENT_PAGES] = page;
	g_hash_table_add(files->pages, GSIZE_TO_POINTER(page));
}

static int compare_pages(const void *left, const void *right)
{
	size_t a = GPOINTER_TO_SIZE(*(void *const *)left),
	       b = GPOINTER_TO_SIZE(*(void *const *)right);
	return (a > b) - (a < b);
}

static int compare_range_with_page(const void *key, const void *element)
{
	const struct page_range *range = key;
	size_t page = GPOINTER_TO_SIZE(*(void *const *)element);
	return (range->first > page) - (range->last < page);
}

static void match_pages(hit_files *files)
{
	guint count;
	g_autofree void **pages = g_hash_table_get_keys_as_array(files->pages, &count);
	qsort(pages, count, sizeof(*pages), compare_pages);
	for (guint i = 0; i < files->files->len; i++) {
		struct hit_file *file = files->files->pdata[i];
		for (guint j = 0; !file->is_hit && j < file->ranges->len; j++)
			file->is_hit =
				bsearch(&g_array_index(file->ranges, struct page_range, j), pages,
					count, sizeof(*pages), compare_range_with_page);
	}
	g_hash_table_remove_all(files->pages);
	memset(files->recent, 0, sizeof(files->recent));
}

void hit_files_end_round(hit_files *files)
{
	if (g_hash_table_size(files->pages) >= MOST_PAGES)
		match_pages(files);
}

GPtrArray *hit_files_list(hit_files *files)
{
	match_pages(files);
	GPtrArray *hit = g_ptr_array_new();
	for (guint i = 0; i < files->files->len; i++)
		if (((struct hit_file *)files->files->pdata[i])->is_hit)
			g_ptr_array_add(hit, files->files->pdata[i]);
	return hit;
}
