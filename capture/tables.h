/* Turns the plans of a capture into tables (probe/tables/table.h), and the events that show them.
 */
#pragma once

#include "capture/state.h"

/*
 * Adds the planned probe @request, and appends its events to the capture's. @named is what the user
 * gave: the request itself, or the -e that stands for it.
 */
bool capture_add_probe(struct capture *capture, struct capture_request *request,
		       const struct capture_request *named, GError **error);
/* Has the backend of @request serve @event, for which it has a plan. */
void capture_add_existing(struct capture *capture, const struct capture_request *request,
			  const struct capture_request *named, struct event *event,
			  bool is_filtered);

/* Chooses the columns of the tables that @named has added, and applies its filter to them. */
bool capture_finish_tables(struct capture *capture, const struct capture_request *named,
			   GError **error);
/* Once all are finished: refuses a key, or an argument of the user's filter, that none has. */
bool capture_check_wanted_names(const struct capture *capture, GError **error);
