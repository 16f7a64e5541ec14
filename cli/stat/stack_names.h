/*
 * Names the stacks that have been counted. It follows the target's maps as a recording would, so a
 * stack is read as its process was when the stack was first seen, even if that has gone since.
 */
#pragma once

#include "bpf/programs.h"
#include "symbols/machine.h"

typedef struct stack_names stack_names;

/* For hits that kp adds up itself. It is then given the records of the capture's stream. */
stack_names *stack_names_new(const struct search *search, GError **error);
/* For BPF. Adds an event to @session, which is in SESSION_SAMPLE mode, and opens it. Borrows both.
 */
stack_names *stack_names_open(struct session *session, const struct search *search, GError **error);
void stack_names_free(stack_names *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stack_names, stack_names_free)

/* Without BPF: queues @records, which end as those of @tracker do. */
void stack_names_take(stack_names *names, const struct event *tracker, struct bytes records);
/* Names each struct kept_stack of @stacks, and applies the records up to the time @until. */
void stack_names_add(stack_names *names, GArray *stacks, uint64_t until);

/* With BPF, in place of session_wait(). */
enum session_wake stack_names_wait(stack_names *names, const programs *loaded, gint64 deadline);
/* Names every stack so far. */
void stack_names_update(stack_names *names, const programs *loaded);

/* For struct grouping: from the id in a key to one that is the same for stacks that read alike. */
uint64_t stack_names_merge(void *names, uint64_t id);
/* The struct frame of such a stack, innermost first. */
const GArray *stack_names_frames(const stack_names *names, uint64_t merged);
/* For a struct symbol_hook: what an address in the kernel stands for. */
const char *stack_names_find_symbol(void *names, uint64_t address, uint64_t *start);
