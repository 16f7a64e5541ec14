/*
 * The events that -e names. Most are opened as they are. A marker becomes a temporary probe, and a
 * probe that exists already is copied where the kernel's own event would mislead.
 */
#pragma once

#include "capture/state.h"

/* Appends them to the capture's events. */
bool capture_add_named_events(struct capture *capture, struct capture_request *request,
			      GError **error);
