/* Finds what the names after --by, --hist and --sum stand for. */
#pragma once

#include "cli/question_probes.h"

/*
 * Fills in the tally, the signs and the tables' styles of @installed, whose probes are known.
 * @sources gives the struct plan_site of each definition that came from a plan.
 */
bool question_fields_resolve(question_probes *installed, const struct question *question,
			     GHashTable *sources, GError **error);
