/* The actions of `kp probe`, and the output that they share. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "cli/probe/request.h"

/* Each returns false on failure. It sets @error unless it has already said why. */
bool probe_add(const struct probe_request *request, GError **error);
bool probe_delete(const struct probe_request *request, GError **error);
bool probe_list(const struct probe_request *request, GError **error);
bool probe_cache_delete(const struct probe_request *request, GError **error);
bool probe_cache_list(const struct probe_request *request, GError **error);
bool probe_show_lines(const struct probe_request *request, GError **error);
bool probe_show_variables(const struct probe_request *request, GError **error);
bool probe_show_types(const struct probe_request *request, GError **error);
bool probe_show_functions(const struct probe_request *request, GError **error);
bool probe_show_markers(const struct probe_request *request, GError **error);

/* The line that -l prints for @site, which has a definition. */
char *probe_list_line(const struct plan_site *site);
/* Sets the keys that say where @site is. */
void json_set_place(json_object *object, const struct plan_site *site);
void json_set_definition(json_object *object, const struct plan_site *site);
void json_set_target(json_object *object, enum image_kind kind, const char *path,
		     const char *build_id);
void json_set_plan(json_object *object, const probe_plan *plan);
