/* One line of kprobe_events or uprobe_events, as data and as text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum probe_kind {
	PROBE_KERNEL,
	PROBE_USER,
};

/* Strings in these structures are owned, and freed with g_free(). */
struct probe_place {
	char *module; /* Kernel: NULL for vmlinux. */
	char *symbol; /* Kernel: NULL for a raw address. */
	char *path;   /* User: the real path, whatever bytes it holds. */
	/* From the symbol, or the raw address, or the offset in the file. */
	uint64_t offset;
	uint64_t ref_counter; /* User: file offset of a semaphore, or 0. */
	/* User: the file's ctime, in nanoseconds, when the offset was found; 0 if unknown. */
	uint64_t file_changed;
};

struct fetch_argument {
	char *name;	/* NULL lets the kernel choose argN. */
	char *fetch;	/* "+8(%di)" */
	char *type;	/* "s32"; NULL for the kernel's default. */
	bool lost_sign; /* It is a signed bitfield. The text does not hold this. */
};

typedef struct probe_def {
	enum probe_kind kind;
	bool is_return;
	unsigned max_active; /* Kernel return probes; 0 for the default. */
	/* It is on a function whose inlined copies are unknown. The text does not hold this. */
	bool may_lack_copies;
	bool is_optional; /* For tracefs_add_probes_or_skip(). The text does not hold this. */
	char *group;
	char *event;
	struct probe_place place;
	GArray *arguments; /* struct fetch_argument */
} probe_def;

probe_def *probe_def_new(enum probe_kind kind);
probe_def *probe_def_copy(const probe_def *def);
void probe_def_free(probe_def *def);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(probe_def, probe_def_free)
/* An empty array that owns the definitions put in it. */
GPtrArray *probe_def_array_new(void);

/* Copies the strings. */
void probe_def_add_argument(probe_def *def, const char *name, const char *fetch, const char *type);

static inline const struct fetch_argument *probe_def_argument(const probe_def *def, guint index)
{
	return &g_array_index(def->arguments, struct fetch_argument, index);
}

/* Whether the kernel lets the two share an event: same kind, argument names and types. */
bool probe_def_can_share_event(const probe_def *left, const probe_def *right);

/*
 * "p:GROUP/EVENT PLACE ARGS", with no newline. It is always one command: a byte that the kernel
 * would split on is written as \ooo, which probe_def_parse() reads back and the kernel does not.
 * See probe_def_check_printable().
 */
char *probe_def_format(const probe_def *def);
/* "SYM+DEC", "MOD:SYM+DEC", "0xADDR" or "PATH:0xOFF(0xREF)". */
char *probe_def_format_place(const probe_def *def);
/* "NAME=FETCH:TYPE" */
char *fetch_argument_format(const struct fetch_argument *argument);
/* Whether @text can stand in a definition as it is. */
bool probe_text_is_plain(const char *text);
/* Reads a named p or r line; a place with a / makes it a uprobe. It checks the shape only. */
probe_def *probe_def_parse(const char *line, GError **error);

/* A bootconfig line, with its newline, for each event of the kernel probes @defs. */
char *probe_defs_format_bootconfig(const GPtrArray *defs, GError **error);
