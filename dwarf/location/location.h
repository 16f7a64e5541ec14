/* Where a variable is at one instruction, in terms that a probe can follow. */
#pragma once

#include "base/reader.h"
#include "dwarf/read/die.h"
#include "value/linear.h"
#include "value/type.h"

enum {
	LOCATION_PIECES_MOST = 16
};

/* Why there is no way to read something. */
enum absence {
	ABSENCE_NONE,
	ABSENCE_OPTIMIZED_OUT,
	ABSENCE_ENTRY_VALUE, /* Known only as what a register held when the function was called. */
	ABSENCE_COMPUTED,
	ABSENCE_REGISTER, /* In a register that probes cannot read. */
	ABSENCE_THREAD_LOCAL,
	ABSENCE_SPLIT,	    /* Its bits are in several places. */
	ABSENCE_UNLABELED,  /* Some of its words have places, but nothing says which. */
	ABSENCE_UNREAD,	    /* A Go argument that a restart of its function would lose. */
	ABSENCE_NOT_STORED, /* Its stack slot is not filled yet. */
	ABSENCE_NO_FRAME,   /* On the stack, and nothing says where the frame is. */
	ABSENCE_CONVENTION, /* Only the calling convention could say, and it is not known. */
	ABSENCE_ELSEWHERE,  /* Declared here, and defined in another file. */
	ABSENCE_TOO_DEEP,
	ABSENCE_DAMAGED,
};

enum piece_kind {
	PIECE_ABSENT,
	PIECE_MEMORY,  /* `value` is its address. */
	PIECE_VALUE,   /* `value` is the thing itself. */
	PIECE_BYTES,   /* A constant too wide for a value. */
	PIECE_POINTER, /* A pointer that is gone, though what it pointed to may be known. */
};

struct piece {
	enum piece_kind kind;
	enum absence absence;
	uint64_t bit_size; /* UINT64_MAX for all of an object. */
	uint64_t bit_skip; /* How many bits of the memory or value come before the piece. */
	const expr *value;
	struct bytes bytes;
	struct {
		void *unit;
		uint64_t die;
		uint64_t offset;
	} pointee;
};

/* An object's pieces, lowest bits first. What lies after the last is optimized out. */
struct location {
	unsigned count;
	struct piece pieces[LOCATION_PIECES_MOST];
};

struct piece piece_absent(enum absence absence);
struct piece piece_of(enum piece_kind kind, const expr *value);
void location_set(struct location *location, struct piece whole);

/*
 * The piece that holds the given bits. Memory comes back with its address moved up to the first
 * byte, and constants as values with nothing to skip.
 */
struct piece location_select(const struct location *location, uint64_t bit_offset,
			     uint64_t bit_size);

/* Bits that lie in several pieces, put together as one PIECE_VALUE. They are at most 64. */
struct piece location_join(const struct location *location, uint64_t bit_offset, uint64_t bit_size);
/* The shape of a piece's value: which register it starts from, and how. */
struct linear piece_form(const struct piece *piece);

struct variable {
	const char *name;
	struct type type;
	bool is_parameter;
	unsigned line; /* Of its declaration; 0 if unknown. */
	struct location location;
	struct die die; /* Of a global. */
};
