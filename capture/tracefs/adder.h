/* Adds up hits by key and bucket where there is no BPF. It is the twin of bpf/kernel/tally.h. */
#pragma once

#include "capture/hit_writer.h"

typedef struct adder adder;

/* For the capture's `aggregation` and `tracefs_tables`. Borrows @capture. */
adder *adder_new(const struct capture *capture);
void adder_free(adder *sums);

/* @row has passed its filter. @time is that of its last hit. */
void adder_add(adder *sums, const struct hit_row *row, uint64_t time);
void adder_note_loss(adder *sums, enum loss kind, uint64_t count);
/* The key for one side of the call chain in @sample. @caller is as in struct stack_trace. */
struct datum adder_keep_stack(adder *sums, const struct sample *sample, bool is_user,
			      uint64_t caller);

/* Each gives what is new since its last call. With @is_last, the events have stopped and are open.
 */
tallies *adder_take(adder *sums, bool is_last);
GArray *adder_take_stacks(adder *sums); /* struct kept_stack */
