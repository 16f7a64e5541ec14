/*
 * A row is four numbers in LEB128: its period, its samples, how many words of its key it shares
 * with the rows before, and how many follow. Then come those words.
 */
#include "report/row_run.h"

#include "base/append.h"

enum {
	WORD = sizeof(uint64_t),
	PIECE_BYTES = 8000,
	MAX_HEAD_BYTES = 4 * 10,
};

struct piece {
	struct piece *next;
	size_t size, room;
	uint8_t bytes[]; /* Whole rows. */
};

struct row_run {
	struct piece *first, *last;
	GString *key; /* That of the last row, over what is left of longer ones. */
};

struct row_reader {
	row_run *drained; /* NULL if the run is borrowed. */
	const struct piece *next;
	struct reader bytes;
	GString *row;
};

row_run *row_run_new(void)
{
	row_run *run = g_new0(row_run, 1);
	run->key = g_string_new(NULL);
	return run;
}

static void free_pieces_before(row_run *run, const struct piece *kept)
{
	while (run->first != kept) {
		struct piece *piece = run->first;
		run->first = piece->next;
		g_free(piece);
	}
}

void row_run_free(row_run *run)
{
	if (!run)
		return;
	free_pieces_before(run, NULL);
	g_string_free(run->key, true);
	g_free(run);
}

static struct piece *piece_with_room(row_run *run, size_t size)
{
	if (run->last && run->last->room - run->last->size >= size)
		return run->last;
	size_t room = MAX(size, PIECE_BYTES);
	struct piece *piece = g_malloc(sizeof(*piece) + room);
	*piece = (struct piece){ .room = room };
	*(run->last ? &run->last->next : &run->first) = piece;
	return run->last = piece;
}

static uint8_t *put_number(uint8_t *at, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*at++ = (uint8_t)(number | 0x80);
	*at = (uint8_t)number;
	return at + 1;
}

void row_run_append(row_run *run, const struct row *row)
{
	size_t words = row->size / WORD;
	append_repeated(run->key, '\0', (long)row->size - (long)run->key->len);
	uint64_t *previous = (uint64_t *)run->key->str;
	size_t shared = 0;
	while (shared < words && previous[shared] == row->key[shared])
		shared++;

	struct piece *piece = piece_with_room(run, MAX_HEAD_BYTES + row->size);
	uint8_t *at = piece->bytes + piece->size;
	at = put_number(at, row->self.period);
	at = put_number(at, row->self.samples);
	at = put_number(at, shared);
	at = put_number(at, words - shared);
	for (size_t i = shared; i < words; i++, at += WORD) {
		previous[i] = row->key[i];
		memcpy(at, &row->key[i], WORD);
	}
	piece->size = (size_t)(at - piece->bytes);
}

row_reader *row_reader_new(const row_run *run)
{
	row_reader *reader = g_new(row_reader, 1);
	*reader = (row_reader){ .next = run->first, .row = g_string_new(NULL) };
	return reader;
}

row_reader *row_reader_new_draining(row_run *run)
{
	row_reader *reader = row_reader_new(run);
	reader->drained = run;
	return reader;
}

void row_reader_free(row_reader *reader)
{
	if (!reader)
		return;
	row_run_free(reader->drained);
	g_string_free(reader->row, true);
	g_free(reader);
}

static bool open_next_piece(row_reader *reader)
{
	const struct piece *piece = reader->next;
	if (!piece)
		return false;
	if (reader->drained)
		free_pieces_before(reader->drained, piece);
	reader->bytes = reader_start((struct bytes){ piece->bytes, piece->size }, 0);
	reader->next = piece->next;
	return true;
}

const struct row *row_reader_next(row_reader *reader)
{
	struct reader *bytes = &reader->bytes;
	if (!reader_left(bytes) && !open_next_piece(reader))
		return NULL;
	uint64_t period = reader_uleb(bytes);
	uint64_t samples = reader_uleb(bytes);
	size_t shared = reader_uleb(bytes);
	size_t words = shared + reader_uleb(bytes);
	append_repeated(reader->row, '\0',
			(long)(sizeof(struct row) + words * WORD) - (long)reader->row->len);
	struct row *row = (struct row *)reader->row->str;
	row->self = (struct weight){ period, samples };
	row->total = period;
	row->size = (uint32_t)(words * WORD);
	const uint8_t *at = bytes->at;
	for (size_t i = shared; i < words; i++, at += WORD)
		memcpy(&row->key[i], at, WORD);
	bytes->at = at;
	return row;
}
