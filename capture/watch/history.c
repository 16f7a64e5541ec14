#include "capture/watch/history.h"

#include "probe/plan/watch.h"

enum {
	/* Past these, writes from several CPUs that never pause count as racing. */
	MAX_WAIT_NS = 1000000000,
	MAX_WAITING_WRITES = 65536,
	MAX_COPIES = 65536,
};

/* One variable in one address space. */
struct copy {
	uint64_t memory, address;
	unsigned watch;

	bool has_bytes, is_in_race;
	uint64_t bytes, time; /* Of the last write that has a verdict. */
	int32_t pid;

	/* About the writes that are being judged. */
	const struct seen_write *first, *previous;
	bool spans_barrier, has_rivals, shows_race;
};

struct history {
	GHashTable *copies;
	uint64_t sequences[MAX_WATCHES]; /* The highest so far. */
	uint64_t doubts[MAX_WATCHES];	 /* What was read up to this time may be out of date. */
};

static guint hash_copy(const void *data)
{
	const struct copy *copy = data;
	return g_int64_hash(&copy->memory) ^ g_int64_hash(&copy->address);
}

static gboolean is_same_copy(const void *left, const void *right)
{
	const struct copy *one = left, *other = right;
	return one->memory == other->memory && one->address == other->address &&
	       one->watch == other->watch;
}

history *history_new(void)
{
	history *known = g_new0(history, 1);
	known->copies = g_hash_table_new_full(hash_copy, is_same_copy, g_free, NULL);
	return known;
}

void history_free(history *known)
{
	if (known)
		g_hash_table_unref(known->copies);
	g_free(known);
}

void history_doubt(history *known, unsigned watch, uint64_t time)
{
	known->doubts[watch] = MAX(known->doubts[watch], time);
}

static struct copy *copy_of(const history *known, const struct seen_write *write)
{
	struct copy key = { write->record.memory, write->record.address, write->record.watch };
	struct copy *found = g_hash_table_lookup(known->copies, &key);
	if (!found) {
		found = g_memdup2(&key, sizeof(key));
		g_hash_table_add(known->copies, found);
	}
	return found;
}

/* Idle tasks, and those of other namespaces, all have the id 0. */
static bool could_overlap(const struct seen_write *one, const struct seen_write *other)
{
	return one->cpu != other->cpu && (one->tid != other->tid || !one->tid);
}

static void survey(struct copy *copy, const struct seen_write *write, struct barrier passed)
{
	const struct seen_write *previous = copy->previous;
	bool has_rival = previous && could_overlap(previous, write);
	copy->first = previous ? copy->first : write;
	copy->previous = write;
	copy->spans_barrier |= write->record.time >= passed.start;
	copy->has_rivals |= has_rival;
	copy->shows_race |= write->record.is_disturbed ||
			    (has_rival && previous->record.bytes == write->record.bytes);
}

/* Numbers that are missing belong to writes that found no room in a buffer. */
static void check_sequence(history *known, const struct write_record *record)
{
	uint64_t *highest = &known->sequences[record->watch];
	if (record->sequence > *highest + 1)
		history_doubt(known, record->watch, record->time - 1);
	*highest = MAX(*highest, record->sequence);
}

static void give_verdict(const history *known, struct copy *copy, struct seen_write *write,
			 bool is_raced)
{
	const struct write_record *record = &write->record;
	/* An address space may be reused by another process, or shared with one. */
	copy->has_bytes &= !record->memory || copy->pid == write->pid;
	if (record->start.time > copy->time) {
		copy->has_bytes = true;
		copy->bytes = record->start.bytes;
		copy->time = record->start.time;
	}
	bool has_old = copy->has_bytes && copy->time > known->doubts[record->watch];
	write->verdict = is_raced ? WRITE_RACED : has_old ? WRITE_KNOWN : WRITE_LACKS_OLD;
	write->old = copy->bytes;
	copy->has_bytes = !is_raced;
	copy->bytes = record->bytes;
	copy->time = record->time;
	copy->pid = write->pid;
}

void history_judge(history *known, const GPtrArray *writes, struct barrier passed)
{
	if (g_hash_table_size(known->copies) > MAX_COPIES)
		g_hash_table_remove_all(known->copies);
	g_autoptr(GHashTable) touched = g_hash_table_new(NULL, NULL);
	struct seen_write *const *all = (void *)writes->pdata;
	for (guint i = 0; i < writes->len && all[i]->record.time <= passed.end; i++) {
		struct copy *copy = copy_of(known, all[i]);
		g_hash_table_add(touched, copy);
		survey(copy, all[i], passed);
	}
	for (guint i = 0; i < writes->len && all[i]->record.time < passed.start; i++) {
		struct copy *copy = copy_of(known, all[i]);
		bool is_open = copy->spans_barrier && copy->has_rivals;
		check_sequence(known, &all[i]->record);
		copy->shows_race |=
			is_open && (passed.start - copy->first->record.time > MAX_WAIT_NS ||
				    writes->len > MAX_WAITING_WRITES);
		bool is_raced = copy->shows_race || copy->is_in_race;
		if (is_raced || !is_open)
			give_verdict(known, copy, all[i], is_raced);
	}
	GHashTableIter each;
	g_hash_table_iter_init(&each, touched);
	for (struct copy *copy; g_hash_table_iter_next(&each, (void **)&copy, NULL);) {
		/* A race that reaches into the barrier takes the next group with it. */
		copy->is_in_race = (copy->shows_race || copy->is_in_race) && copy->spans_barrier &&
				   (copy->has_rivals || copy->first->verdict == WRITE_PENDING);
		copy->first = copy->previous = NULL;
		copy->spans_barrier = copy->has_rivals = copy->shows_race = false;
	}
}
