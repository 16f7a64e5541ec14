/* Says an expr in tracefs's fetch syntax, or why that cannot be done. */
#pragma once

#include "probe/plan/field.h"
#include "value/linear.h"

/* False, with the reason, if @tree has no linear form. */
bool fetch_find_form(const struct fetch_place *place, const expr *tree, struct linear *form,
		     failure *why);

/* The memory at @address, in user space if @user. */
char *fetch_text_of_memory(struct fetch_place *place, const expr *address, bool user, failure *why);
/* Whether the string at @address is the one that every kernel has as $comm. */
bool fetch_is_task_name(const struct fetch_place *place, const expr *address);
/*
 * @form without its scale and last offset. Where the text comes to something else, as it does for a
 * link-time address or a per-CPU variable, sets *@shortfall to what has to be added to it.
 */
char *fetch_text_of_base(struct fetch_place *place, const struct linear *form, uint64_t *shortfall,
			 failure *why);

/* Fails if the variable at the link-time @address cannot be read from @place by any backend. */
bool fetch_check_data(const struct fetch_place *place, uint64_t address, failure *why);
/* Always false: a probe that sits before its line would read something that is still to change. */
bool fetch_refuse_changed(failure *why);
