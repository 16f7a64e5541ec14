#include "bpf/tallies.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "bpf/library.h"

enum {
	STRING_BYTES_MOST = 192,
	BATCH_ENTRIES = 512,
};

static size_t fixed_size(const struct tally_field *field)
{
	return field->source == FIELD_COMM ? COMM_BYTES : field->is_string ? 0 : sizeof(__u64);
}

void tally_question_lay_out(const struct tally_question *question,
			    struct program_settings *settings)
{
	const struct tally_field *fields = (const struct tally_field *)question->fields->data;
	size_t room = KEY_BYTES_MOST, strings = 0;
	for (unsigned i = 0; i < question->key_count; i++) {
		room -= fixed_size(&fields[i]);
		strings += !fixed_size(&fields[i]);
	}
	/* Strings share what is left, in whole words. */
	size_t string_size = MIN(room / MAX(strings, 1), STRING_BYTES_MOST) & ~(sizeof(__u64) - 1);

	size_t offset = offsetof(struct observation, key.fields);
	for (unsigned i = 0; i < question->fields->len; i++) {
		struct field_settings *field = &settings->fields[i];
		field->source = fields[i].source;
		field->size = fixed_size(&fields[i]) ? fixed_size(&fields[i]) : string_size;
		if (i < question->key_count) {
			field->offset = offset;
			offset += field->size;
		} else if (i == question->key_count && question->measure == MEASURE_VALUE) {
			field->offset = offsetof(struct observation, value);
		} else {
			field->offset = offsetof(struct observation, sum);
		}
	}
	settings->key_bytes = offset - offsetof(struct observation, key);
	settings->field_count = question->fields->len;
	settings->measure = question->measure;
	settings->sums = question->sums;
	settings->aggregates = true;
}

tallies *tallies_new(const struct program_settings *settings, unsigned most)
{
	tallies *counted = g_new0(tallies, 1);
	memcpy(counted->fields, settings->fields, sizeof(counted->fields));
	counted->key_bytes = settings->key_bytes;
	counted->most = most;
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
	} else if (g_hash_table_size(counted->entries) < counted->most) {
		g_hash_table_insert(counted->entries, g_bytes_ref(key),
				    g_memdup2(more, sizeof(*more)));
	} else {
		counted->mishaps[MISHAP_MAP_FULL] += more->count;
	}
}

bool tallies_drain(tallies *counted, int fd, GError **error)
{
	g_autofree char *keys = g_malloc0_n(BATCH_ENTRIES, counted->key_bytes);
	g_autofree struct tally *values = g_new0(struct tally, BATCH_ENTRIES);
	__u32 position = 0;
	for (int status = 0; status != -ENOENT;) {
		__u32 count = BATCH_ENTRIES;
		status = bpf_map_lookup_and_delete_batch(fd, &position, &position, keys, values,
							 &count, NULL);
		if (status && status != -ENOENT)
			return error_set_errno(error, -status, "cannot read the counts from BPF");
		for (__u32 i = 0; i < count; i++) {
			g_autoptr(GBytes) key =
				g_bytes_new(keys + i * counted->key_bytes, counted->key_bytes);
			add_entry(counted, key, &values[i]);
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
	for (int i = 0; i < MISHAPS; i++)
		total->mishaps[i] += more->mishaps[i];
	total->open_calls = more->open_calls;
}

const char *tallies_field(const tallies *counted, const struct tally_key *key, unsigned index,
			  size_t *size)
{
	*size = counted->fields[index].size;
	return (const char *)key + counted->fields[index].offset -
	       offsetof(struct observation, key);
}
