/* The locations of a Go variable as its debug info gives them, before they are checked. */
#pragma once

#include "dwarf/index/debug_info.h"
#include "dwarf/location/go_shape.h"
#include "dwarf/read/lists.h"

/* The 19 of the producer "Go cmd/compile go1.19.8; regabi", or 0. */
uint64_t go_release_of(const struct unit *unit);
/*
 * The pieces of @variable at @address, without empty ones. The address of one on the stack counts
 * from the frame's address. Returns the entry of its list that they come from.
 */
struct list_entry go_pieces_at(const struct arch *arch, const struct die *variable,
			       uint64_t address, struct location *pieces);
/* Whether it has one place for all of its function, and not a list of them. */
bool go_pieces_are_fixed(const struct die *variable);
/* Whether all that its list ever says is that it lies, in one piece, in the function's own frame.
 */
bool go_pieces_stay_in_frame(const struct arch *arch, const struct die *variable);
/* Whether @piece is on the stack, and then how far past the start of the caller's arguments. */
bool go_piece_offset(const struct arch *arch, const struct piece *piece, int64_t *offset);
/* The memory at such an offset. */
struct piece go_piece_at_offset(const struct arch *arch, uint64_t offset);
/* Makes the addresses on the stack count from @frame, the frame's address; NULL if unknown. */
void go_pieces_rebase(struct location *location, const expr *frame);
