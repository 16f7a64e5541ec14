/* ELF notes in plain bytes, such as /sys/kernel/notes. */
#pragma once

#include "base/reader.h"

struct elf_note {
	uint32_t type;
	struct bytes owner;
	struct bytes body;
};

static inline struct bytes elf_note_field(struct reader *reader, uint64_t size)
{
	struct bytes field = reader_bytes(reader, size);
	reader_skip(reader, MIN(-size % 4, reader_left(reader)));
	return field;
}

/* False at the end, or if the note is cut short. */
static inline bool elf_note_next(struct reader *reader, struct elf_note *note)
{
	uint64_t owner_size = reader_uint(reader, 4);
	uint64_t body_size = reader_uint(reader, 4);
	note->type = (uint32_t)reader_uint(reader, 4);
	note->owner = elf_note_field(reader, owner_size);
	note->body = elf_note_field(reader, body_size);
	return !reader->failed;
}

static inline bool elf_note_is(const struct elf_note *note, const char *owner, uint32_t type)
{
	return note->type == type && note->owner.data && note->owner.size == strlen(owner) + 1 &&
	       memcmp(note->owner.data, owner, note->owner.size) == 0;
}
