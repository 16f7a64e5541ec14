/*
 * return-plans PROGRAM <FUNCTIONS
 *
 * Prints a line of JSON for each function: the sites that kp trace would give the returns of its
 * inlined copies, and the reasons for the copies that are left out.
 */
#include <stdio.h>

#include "base/json.h"
#include "probe/plan/backend.h"

static const char *branch_of(target *opened, const struct plan_site *site)
{
	struct condition taken;
	if (!site->condition.reg ||
	    !condition_of_branch(opened->arch->machine,
				 elf_file_bytes_at(opened->image->code, site->address), true,
				 &taken))
		return NULL;
	return taken.test == site->condition.test ? "taken" : "not taken";
}

static void print_plan(target *opened, const char *function)
{
	const struct plan_options options = {
		.conditions = true, .follows = true, .entries = true, .backend = &ablest_backend
	};
	g_autofree char *text = g_strconcat(function, "%return", NULL);
	g_autoptr(probe_spec) spec = probe_spec_parse(text, NULL);
	g_autoptr(probe_plan) plan = NULL;
	g_autoptr(json_object) answer = json_object_new_object();
	json_set_bool(answer, "accepted",
		      spec && probe_plan_try(opened, spec, &options, &plan, NULL));
	json_object *sites = json_set_array(answer, "sites");
	for (guint i = 0; plan && i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		if (call_step_is_silent(site->step))
			continue;
		json_object *one = json_append_object(sites);
		json_set_address(one, "address", site->address);
		json_set_text(one, "branch", branch_of(opened, site));
		json_set_number(one, "copy", site->copy);
		json_set_bool(one, "ends", plan_site_ends_call(site));
		json_set_bool(one, "is_followed", site->step);
	}
	json_object *reasons = json_set_array(answer, "left_out");
	for (guint i = 0; plan && i < plan->left_out->len; i++) {
		const struct plan_site *site = plan->left_out->pdata[i];
		json_object_array_add(
			reasons,
			json_text(g_array_index(site->omissions, struct omission, 0).reason));
	}
	json_print_line(answer);
}

int main(int count, char **words)
{
	g_autoptr(GError) error = NULL;
	struct search search = { .vmlinux = count > 2 ? words[2] : NULL };
	g_autoptr(target) opened =
		count > 1 ? target_open(count > 2 ? IMAGE_KERNEL : IMAGE_PROGRAM,
					count > 2 ? NULL : words[1], &search, &error)
			  : NULL;
	if (!opened) {
		fprintf(stderr, "return-plans: %s\n", error ? error->message : "name a program");
		return 1;
	}
	g_autofree char *line = NULL;
	size_t room = 0;
	while (getline(&line, &room, stdin) > 0)
		print_plan(opened, g_strchomp(line));
	return 0;
}
