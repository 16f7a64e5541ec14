/* --import: probes that were resolved elsewhere. probe/saved/portable.h fits their plans. */
#pragma once

#include "capture/state.h"

/*
 * Reads the file of each USE_IMPORT request, and removes that request. The probes that the other
 * requests name are taken from the files. If they name none, all of the files' probes are added.
 */
bool imports_expand(struct capture *capture, GError **error);
/* Finds this machine's copy of the build that the imported @request is for, and plans it. */
bool imports_plan(struct capture *capture, struct capture_request *request, GError **error);
/* Once all are planned: refuses an --exec or --module that has served no probe. */
bool imports_check_offers(const struct capture *capture, GError **error);
