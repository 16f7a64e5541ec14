/* Where a function's frame is at each instruction, from .eh_frame or .debug_frame. */
#pragma once

#include "dwarf/index/index.h"
#include "dwarf/location/location.h"

/* How to find the canonical frame address from `low` up to `high`. */
struct frame_rule {
	uint64_t low;
	uint64_t high;
	const expr *address;
};

/* A struct index_range for each description in .debug_frame. */
GArray *call_frames_list(const struct debug_sections *sections);

/* Without debug info, @sections and @index are NULL. */
struct call_frames *call_frames_new(elf_file *code, const struct debug_sections *sections,
				    const struct debug_index *index);
void call_frames_free(struct call_frames *frames);
bool call_frames_rule(struct call_frames *frames, uint64_t address, struct frame_rule *rule);
