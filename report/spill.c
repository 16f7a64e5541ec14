#include "report/spill.h"

#include "base/append.h"
#include "base/heap.h"
#include "base/sort.h"

enum {
	/* The hash of one text in so many is remembered, to tell how many come back. */
	SAMPLE_ONE_IN = 64,
	/* For fewer rows than this, comparing them is quicker than sorting by digits. */
	MIN_RADIX_ROWS = 256,
	MAX_RADIX_WORDS = 32,
};

/* A run that is being merged. */
struct source {
	const struct row *row; /* The first that has not been taken. */
	row_reader *rest;
};

struct row_spill {
	guint table_rows;
	GHashTable *sampled;
	guint fresh, repeated; /* Of the table's rows that are in the sample. */
	uint64_t least_period;
	GPtrArray *heap; /* struct source, with the first text on top. */
	GString *merged;
};

struct sorted_row {
	uint64_t digits; /* Eight bytes of its text, the first on top. */
	struct row *row;
};

static void free_source(void *source)
{
	row_reader_free(((struct source *)source)->rest);
	g_free(source);
}

row_spill *row_spill_new(void)
{
	row_spill *spill = g_new(row_spill, 1);
	*spill = (row_spill){
		.sampled = g_hash_table_new(NULL, NULL),
		.least_period = UINT64_MAX,
		.heap = g_ptr_array_new_with_free_func(free_source),
		.merged = g_string_new(NULL),
	};
	return spill;
}

void row_spill_free(row_spill *spill)
{
	if (!spill)
		return;
	g_ptr_array_unref(spill->heap);
	g_hash_table_unref(spill->sampled);
	g_string_free(spill->merged, true);
	g_free(spill);
}

bool row_spill_note(row_spill *spill, guint hash)
{
	if (hash <= G_MAXUINT / SAMPLE_ONE_IN) {
		bool is_fresh = g_hash_table_add(spill->sampled, GUINT_TO_POINTER(hash));
		spill->fresh += is_fresh;
		spill->repeated += !is_fresh;
	}
	return ++spill->table_rows >= SPILL_TABLE_ROWS && spill->repeated <= spill->fresh;
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(row_text(*(struct row *const *)left), row_text(*(struct row *const *)right));
}

static bool share_word(void *const *rows, guint count, unsigned word)
{
	const struct row *first = rows[0];
	for (guint i = 1; i < count; i++)
		if (((const struct row *)rows[i])->key[word] != first->key[word])
			return false;
	return true;
}

/* The texts of @rows are the same before @word. They all differ, so each has that word. */
static void sort_rows(void **rows, guint count, unsigned word)
{
	if (count < MIN_RADIX_ROWS || word >= MAX_RADIX_WORDS) {
		qsort(rows, count, sizeof(*rows), compare_texts);
		return;
	}
	while (share_word(rows, count, word))
		word++;
	g_autoptr(GArray) array = g_array_new(false, false, sizeof(struct sorted_row));
	struct sorted_row *sorted = (void *)g_array_set_size(array, count)->data;
	for (guint i = 0; i < count; i++) {
		struct row *row = rows[i];
		sorted[i] = (struct sorted_row){ GUINT64_FROM_BE(row->key[word]), row };
	}
	sort_by_leading_key(array);
	for (guint start = 0, end = 0; start < count; start = end) {
		for (; end < count && sorted[end].digits == sorted[start].digits; end++)
			rows[end] = sorted[end].row;
		if (end - start > 1)
			sort_rows(rows + start, end - start, word + 1);
	}
}

static bool is_before(const void *one, const void *other)
{
	const struct source *left = one, *right = other;
	return strcmp(row_text(left->row), row_text(right->row)) < 0;
}

static void add_source(GPtrArray *sources, row_run *run)
{
	struct source *added = g_new(struct source, 1);
	added->rest = row_reader_new_draining(run);
	added->row = row_reader_next(added->rest);
	heap_add(sources, added, is_before);
}

void row_spill_add(row_spill *spill, GPtrArray *rows)
{
	if (!rows->len)
		return;
	sort_rows(rows->pdata, rows->len, 0);
	row_run *run = row_run_new();
	for (guint i = 0; i < rows->len; i++) {
		const struct row *row = rows->pdata[i];
		row_run_append(run, row);
		spill->least_period = MIN(spill->least_period, row->self.period);
	}
	add_source(spill->heap, run);
	spill->table_rows = spill->fresh = spill->repeated = 0;
}

bool row_spill_is_empty(const row_spill *spill)
{
	return !spill->heap->len;
}

uint64_t row_spill_least_period(const row_spill *spill)
{
	return spill->least_period;
}

/* Moves the source on top to its next row, and down to where that belongs. */
static void advance(GPtrArray *sources)
{
	struct source *top = sources->pdata[0];
	top->row = row_reader_next(top->rest);
	if (!top->row)
		g_ptr_array_remove_index_fast(sources, 0);
	heap_sink_first(sources, is_before);
}

/* NULL at the end. */
static const struct row *peek(const GPtrArray *sources)
{
	return sources->len ? ((const struct source *)sources->pdata[0])->row : NULL;
}

const struct row *row_spill_next(row_spill *spill)
{
	const struct row *next = peek(spill->heap);
	if (!next)
		return NULL;
	spill->merged->len = 0;
	append_bytes(spill->merged, next, sizeof(struct row) + next->size);
	struct row *row = (struct row *)spill->merged->str;
	advance(spill->heap);
	while ((next = peek(spill->heap)) && !strcmp(row_text(next), row_text(row))) {
		weight_add(&row->self, next->self);
		advance(spill->heap);
	}
	row->total = row->self.period;
	return row;
}
