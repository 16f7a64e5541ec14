/* What has been added up, in one interval or a whole run, and the ways of printing it. */
#pragma once

#include "capture/capture.h"
#include "cli/stat/stack_names.h"
#include "stat/groups.h"
#include "value/whole.h"

struct answer {
	const struct capture *capture;
	unsigned top;	    /* How many groups of each table are shown. */
	stack_names *names; /* NULL unless a key is a stack or a symbol. */
	const char *target; /* "'make -j4'", "process id '7'" */
	const tallies *counted;
	GPtrArray *groups; /* struct group */
	gint64 elapsed;	   /* Microseconds from the start to the end of what it covers. */
	bool is_interval;
	uint64_t missed; /* Hits that the kernel ran no program for. Known only at the end. */
};

/* A table, or a histogram for each key. */
void answer_print_text(const struct answer *answer, GString *out);
/* For a screen of this size: a line for each key, as far as they fit. */
void answer_print_screen(const struct answer *answer, unsigned lines, unsigned columns,
			 GString *out);
/* A line for each key, under a comment that names the columns if @has_heading. */
void answer_print_separated(const struct answer *answer, const char *separator, bool has_heading,
			    GString *out);
/* One line. */
void answer_print_json(const struct answer *answer, GString *out);

/* For those printers. */

enum {
	ANSWER_FIGURES = 5
};

extern const char *const answer_figure_names[ANSWER_FIGURES];
uint64_t answer_figure(const struct histogram_summary *all, unsigned index);

static inline double answer_seconds(const struct answer *answer)
{
	return (double)answer->elapsed / G_USEC_PER_SEC;
}

static inline const GPtrArray *answer_tables(const struct answer *answer)
{
	return capture_tally_tables(answer->capture)->tables;
}

static inline const char *answer_field_name(const struct answer *answer, guint index)
{
	return answer->capture->tally_names->pdata[index];
}

static inline guint answer_key_count(const struct answer *answer)
{
	return answer->capture->typed_keys->len;
}

static inline const struct typed_key *answer_key(const struct answer *answer, guint index)
{
	return &g_array_index(answer->capture->typed_keys, struct typed_key, index);
}

/* The frames of key @index if that is a stack; otherwise NULL. */
const GArray *answer_key_frames(const struct answer *answer, const struct group *group,
				guint index);

struct key_parts {
	const struct typed_key *key;
	const struct group *group;
};

/* For a key that is a whole value. The result borrows both arguments. */
struct whole answer_key_whole(const struct key_parts *parts, const struct symbol_hook *symbols);
/* The enumerator, errno or symbol that a key's number stands for; or NULL. */
char *answer_label(const struct answer *answer, const struct datum *key);
/* With the bits of enum datum_style. A stack is "main;f;g". */
char *answer_format_key(const struct answer *answer, const struct group *group, guint index,
			unsigned style);
char *answer_format_sum(const struct answer *answer, const struct group *group);
/* Whether @table is empty, and yet its function may have been called. */
bool answer_table_is_unsure(const struct answer *answer, const struct hit_table *table);
/* A sentence for each kind of hit that is missing from the answer, or is in it only in part. */
GPtrArray *answer_list_losses(const struct answer *answer);
