/* The probes that answer a question, the tables that they are counted in, and what they read. */
#pragma once

#include "cli/question.h"
#include "stat/groups.h"

/* How a field's values are shown. */
struct value_style {
	enum {
		STYLE_UNSIGNED,
		STYLE_SIGNED,
		STYLE_HEX,
		STYLE_SYMBOL,
		STYLE_FLOAT,
		STYLE_DOUBLE,
		STYLE_TEXT,
		STYLE_STACK,
	} kind;
	const struct plan_argument *meaning; /* NULL if the definition says all that is known. */
	bool in_program;
};

/* One probe, or one pair. */
struct question_table {
	char *name;
	const char *cgroup;
	struct value_style styles[FIELDS_MOST];
};

typedef struct question_probes {
	struct tally_question tally;
	GPtrArray *probes; /* struct watched_probe */
	GArray *tables;	   /* struct question_table */
	GArray *signs;	   /* struct table_signs, for each table. */
} question_probes;

/*
 * In place of capture_install(). The probes that it adds fetch nothing: BPF reads what is needed,
 * and all the sites of a probe can share one event.
 */
question_probes *question_probes_install(const struct question *question, struct capture *capture,
					 GError **error);
void question_probes_free(question_probes *installed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(question_probes, question_probes_free)

static inline struct question_table *question_table(const question_probes *installed, guint index)
{
	return &g_array_index(installed->tables, struct question_table, index);
}

static inline struct tally_field *question_field(const question_probes *installed, guint index)
{
	return &g_array_index(installed->tally.fields, struct tally_field, index);
}
