#include "bpf/tallies.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "bpf/library.h"

enum {
	MAX_STRING_BYTES = 192,
	BATCH_ENTRIES = 512,
};

/* 0 for a string, whose size depends on what is left. */
static size_t fixed_size(const hit_tables *tables, unsigned index, enum slot_kind *kind)
{
	size_t size = sizeof(__u64);
	for (guint i = 0; i < tables->tables->len; i++) {
		const struct hit_table *table = tables->tables->pdata[i];
		const struct column *column = hit_table_column(table, index);
		*kind = MAX(*kind, column->kind);
		if (hit_table_field(table, index)->type.kind == VALUE_TEXT)
			size = column->input && size ? COMM_BYTES : 0;
	}
	return size;
}

void aggregation_lay_out(const struct aggregation *wanted, const hit_tables *tables,
			 struct program_settings *settings)
{
	size_t room = MAX_KEY_BYTES, strings = 0;
	for (unsigned i = 0; i < wanted->key_count; i++) {
		enum slot_kind kind = SLOT_NUMBER;
		size_t size = fixed_size(tables, i, &kind);
		settings->key_fields[i] = (struct key_field){ .size = (__u16)size, .kind = kind };
		room -= size;
		strings += !size;
	}
	/* Strings share what is left, in whole words. */
	size_t string_size = MIN(room / MAX(strings, 1), MAX_STRING_BYTES) & ~(sizeof(__u64) - 1);
	size_t offset = 0;
	for (unsigned i = 0; i < wanted->key_count; i++) {
		struct key_field *field = &settings->key_fields[i];
		field->size = field->size ? field->size : (__u16)string_size;
		field->offset = (__u16)offset;
		offset += field->size;
	}
	settings->key_bytes = (__u32)(offsetof(struct tally_key, fields) + offset);
	size_t gap_start = (offsetof(struct tally_key, states) + wanted->field_count + 7) & ~7U;
	size_t gap_end = wanted->measure == MEASURE_NOTHING ? offsetof(struct tally_key, fields)
							    : offsetof(struct tally_key, bucket);
	settings->key_gap = (struct key_gap){ (__u32)gap_start, (__u32)(gap_end - gap_start) };
	settings->has_intervals = wanted->has_intervals;
	settings->key_count = (__u8)wanted->key_count;
	settings->tally_field_count = (__u8)wanted->field_count;
	settings->measure = wanted->measure;
	settings->sums = wanted->sums;
}

tallies *tallies_new(const struct program_settings *settings, unsigned max_entries)
{
	tallies *counted = g_new0(tallies, 1);
	memcpy(counted->fields, settings->key_fields, sizeof(counted->fields));
	counted->key_bytes = settings->key_bytes;
	counted->key_gap = settings->key_gap;
	counted->max_entries = max_entries;
	counted->entries = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
						 (GDestroyNotify)g_bytes_unref, g_free);
	return counted;
}

void tallies_free(tallies *counted)
{
	if (!counted)
		return;
	g_hash_table_unref(counted->entries);
	g_free(counted);
}

static void add_entry(tallies *counted, GBytes *key, const struct tally *more)
{
	struct tally *tally = g_hash_table_lookup(counted->entries, key);
	if (tally) {
		tally->count += more->count;
		tally->sum += more->sum;
		tally->total += more->total;
		tally->min = MIN(tally->min, more->min);
		tally->max = MAX(tally->max, more->max);
	} else if (g_hash_table_size(counted->entries) < counted->max_entries) {
		g_hash_table_insert(counted->entries, g_bytes_ref(key),
				    g_memdup2(more, sizeof(*more)));
	} else {
		counted->losses[LOSS_MAP_FULL] += more->count;
	}
}

void tallies_add(tallies *counted, const struct tally_key *key, const struct tally *more)
{
	g_autoptr(GBytes) bytes = g_bytes_new(key, counted->key_bytes);
	add_entry(counted, bytes, more);
}

bool tallies_drain(tallies *counted, int fd, GError **error)
{
	struct key_gap gap = counted->key_gap;
	size_t stored_bytes = counted->key_bytes - gap.size;
	struct tally_key key = { 0 };
	g_autofree char *keys = g_malloc0_n(BATCH_ENTRIES, stored_bytes);
	g_autofree struct tally *values = g_new0(struct tally, BATCH_ENTRIES);
	__u32 position = 0;
	for (int status = 0; status != -ENOENT;) {
		__u32 count = BATCH_ENTRIES;
		status = bpf_map_lookup_and_delete_batch(fd, &position, &position, keys, values,
							 &count, NULL);
		if (status && status != -ENOENT)
			return error_set_errno(error, -status, "cannot read the counts from BPF");
		for (__u32 i = 0; i < count; i++) {
			const char *stored = keys + i * stored_bytes;
			memcpy(&key, stored, gap.start);
			memcpy((char *)&key + gap.start + gap.size, stored + gap.start,
			       stored_bytes - gap.start);
			tallies_add(counted, &key, &values[i]);
		}
	}
	return true;
}

void tallies_merge(tallies *total, const tallies *more)
{
	GHashTableIter iterator;
	g_hash_table_iter_init(&iterator, more->entries);
	for (void *key, *tally; g_hash_table_iter_next(&iterator, &key, &tally);)
		add_entry(total, key, tally);
	for (int i = 0; i < LOSS_KINDS; i++)
		total->losses[i] += more->losses[i];
	total->open_calls = more->open_calls;
}

struct datum tallies_read_key(const tallies *counted, const struct tally_key *key, unsigned index,
			      const struct value_type *type)
{
	const char *bytes = key->fields + counted->fields[index].offset;
	struct datum value = { type, key->states[index] };
	if (type->kind == VALUE_TEXT)
		value.text = (struct bytes){ (const uint8_t *)bytes,
					     (uint8_t)bytes[counted->fields[index].size - 1] };
	else
		memcpy(&value.number, bytes, sizeof(value.number));
	return value;
}
