/*
 * line-plans PROGRAM <SPECS
 *
 * Prints where kp trace, stat and record would put each probe, as `kp probe -D --json` does for
 * definitions. A site that counts only when its branch goes one way says which, and a refused
 * probe has no sites.
 */
#include <inttypes.h>
#include <stdio.h>

#include "probe/plan/plan.h"

static const char *branch_of(target *opened, const struct plan_site *site)
{
	struct condition taken;
	if (!site->condition.reg ||
	    !condition_of_branch(opened->arch->machine,
				 elf_file_bytes_at(opened->image->code, site->address), true,
				 &taken))
		return "null";
	return taken.test == site->condition.test ? "\"taken\"" : "\"not taken\"";
}

static void print_plan(target *opened, const char *text)
{
	static const struct plan_options options = { .conditions = true };
	g_autoptr(probe_spec) spec = probe_spec_parse(text, NULL);
	g_autoptr(probe_plan) plan = spec ? probe_plan_new(opened, spec, &options, NULL) : NULL;
	printf("{\"sites\": [");
	for (guint i = 0; plan && i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		printf("%s{\"address\": \"0x%" PRIx64 "\", \"branch\": %s}", i ? ", " : "",
		       site->address, branch_of(opened, site));
	}
	printf("]}");
}

int main(int count, char **words)
{
	g_autoptr(GError) error = NULL;
	struct search search = { 0 };
	g_autoptr(target) opened =
		count > 1 ? target_open(IMAGE_PROGRAM, words[1], &search, &error) : NULL;
	if (!opened) {
		fprintf(stderr, "line-plans: %s\n", error ? error->message : "name a program");
		return 1;
	}
	g_autofree char *line = NULL;
	size_t room = 0;
	printf("{\"probes\": [");
	for (const char *between = ""; getline(&line, &room, stdin) > 0; between = ",\n") {
		printf("%s", between);
		print_plan(opened, g_strchomp(line));
	}
	puts("]}");
	return 0;
}
