/* One run of a check: its scratch folder, and kp itself run there as a user would run it. */
#pragma once

#include <json.h>

#include "events/event.h"
#include "selftest/subject.h"

/* The program of subject.c, and a build-id cache that is not the user's. */
#define SUBJECT "./subject"
#define OWN_CACHE "--buildid-dir", "cache"

struct trial {
	const char *folder;
	char *said; /* On stderr, by the last kp. */
	bool is_skipped;
};

/* For an @error that is the machine's lack: makes the check a skip. Returns false. */
bool trial_skip(struct trial *trial);

char *trial_path(const struct trial *trial, const char *name);
bool trial_write(const struct trial *trial, const char *name, const char *text, GError **error);
bool trial_write_subject(const struct trial *trial, GError **error);

/* Runs kp with the arguments after @error, and returns its stdout if it succeeds. */
char *trial_kp(struct trial *trial, GError **error, ...) G_GNUC_NULL_TERMINATED;
/* The json_object on each line of @text, which it frees. NULL if @text is. */
GPtrArray *trial_parse_lines(char *text, GError **error);
/* By a JSON pointer such as "/fields/n"; "0x1f" is a number. If missing: INT64_MIN, or "". */
int64_t trial_number(json_object *object, const char *pointer);
const char *trial_text(json_object *object, const char *pointer);

bool trial_expect(const char *what, int64_t found, int64_t expected, GError **error);
/* That @hits are @count, and that @pointer is @first in the first and goes up by @step. */
bool trial_expect_series(const GPtrArray *hits, const char *pointer, int64_t first, int64_t step,
			 guint count, GError **error);

/* On one CPU or thread, as perf_event_open takes them. */
bool trial_open_event(struct event *event, int cpu, pid_t thread, GError **error);
