#include "tracefs/refusal.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "tracefs/fetch.h"
#include "tracefs/refusal_place.h"

#define COMMAND_LABEL "  Command: "
#define ERROR_LABEL " error: "

/* An entry of error_log. The strings are owned. */
struct log_entry {
	char *text;
	char *argument; /* The argument under the caret; NULL if it points at the name or place. */
};

static char *argument_at(const char *command, size_t column)
{
	size_t start = MIN(column, strlen(command));
	while (start && command[start - 1] != ' ')
		start--;
	const char *place = strchr(command + strlen(COMMAND_LABEL), ' ');
	if (!place || command + start <= place + 1 || !command[start])
		return NULL;
	return g_strndup(command + start, strcspn(command + start, " "));
}

/* An entry is three lines: the time and the error, the command, and a caret. The log is shared. */
static struct log_entry find_log_entry(const tracefs *fs, const probe_def *def, const char *old_log)
{
	g_autofree char *log = tracefs_read(fs, "error_log", NULL, NULL);
	g_auto(GStrv) lines = g_strsplit(log ? log : "", "\n", 0);
	g_autofree char *name = g_strdup_printf(":%s/%s ", def->group, def->event);
	for (guint i = g_strv_length(lines); i >= 3; i--) {
		const char *head = lines[i - 3];
		const char *command = lines[i - 2];
		const char *text = strstr(head, ERROR_LABEL);
		if (text && g_str_has_prefix(command, COMMAND_LABEL) && strstr(command, name) &&
		    !(old_log && strstr(old_log, head)))
			return (struct log_entry){
				.text = g_strdup(text + strlen(ERROR_LABEL)),
				.argument = argument_at(command, strcspn(lines[i - 1], "^")),
			};
	}
	return (struct log_entry){ 0 };
}

static bool refuse(const probe_def *def, const char *reason, GError **error)
{
	return error_set(error, ERROR_REFUSED, "the kernel refused %s:%s: %s", def->group,
			 def->event, reason);
}

static bool log_says(const struct log_entry *entry, const char *words)
{
	return entry->text && strstr(entry->text, words);
}

static bool explain_kernel_place(const tracefs *fs, const probe_def *def, int number,
				 const struct log_entry *entry, GError **error)
{
	struct place_finding finding = refusal_examine_place(fs, &def->place);
	g_autofree char *function = finding.function;
	g_autofree char *place = function ? g_strdup_printf("%s+%" PRIu64, function, finding.offset)
					  : probe_def_format_place(def);
	g_autofree char *reason = NULL;
	const char *hint = finding.hint;
	if (number == EILSEQ) {
		reason = g_strdup_printf("%s is not an instruction boundary", place);
		hint = "Give a line, or the offset where an instruction starts. The kernel also "
		       "says this of a trap such as int3 or ud2.";
	} else if (finding.reason) {
		reason = g_strdup_printf("%s %s", function ? function : place, finding.reason);
	} else if (log_says(entry, "function entry")) {
		reason = g_strdup_printf("%s is not the entry of a function", place);
		hint = "%return and $argN work only at the entry of a function that is not inlined.";
	} else if (number == EINVAL && (!entry->text || log_says(entry, "Failed to register"))) {
		reason = g_strdup_printf("it allows no probe at %s", place);
	} else {
		return false;
	}
	refuse(def, reason, error);
	if (hint)
		error_hint(error, "%s", hint);
	return true;
}

static bool explain_user_place(const probe_def *def, GError **error)
{
	struct stat status;
	const char *problem = stat(def->place.path, &status) ? g_strerror(errno) : NULL;
	if (!problem && S_ISREG(status.st_mode))
		return false;
	g_autofree char *reason = g_strdup_printf("%s: %s", def->place.path,
						  problem ? problem : "Not a regular file");
	refuse(def, reason, error);
	return true;
}

static void explain_number(const probe_def *def, int number, const struct log_entry *entry,
			   GError **error)
{
	g_autofree char *reason =
		entry->argument ? g_strdup_printf("%s, in '%s'", entry->text, entry->argument)
				: g_strdup(entry->text ? entry->text : g_strerror(number));
	refuse(def, reason, error);
	bool kernel = def->kind == PROBE_KERNEL;
	if (number == EEXIST)
		error_hint(error, "Probes share an event only if their places differ and their "
				  "arguments have the same names and types.");
	else if (number == EPERM)
		error_hint(error, "Kernel lockdown or a security module forbids it; see dmesg.");
	else if (number == ENODEV || number == ENOSPC)
		error_hint(error, "The kernel may have run out of event ids. Delete some probes.");
	else if (number == EBUSY && kernel)
		error_hint(error,
			   "Other code is patched in at that place, or its module is leaving.");
	else if (number == EINVAL && !kernel && !entry->text)
		error_hint(error,
			   "All uprobes at one place must name the same semaphore; see dmesg.");
}

/* The kernel blames the place when the symbol of an @SYMBOL fetch is missing. */
static bool explain_missing_data(const probe_def *def, GError **error)
{
	for (guint i = 0; i < def->arguments->len; i++) {
		struct fetch_shape shape;
		if (!fetch_parse(probe_def_argument(def, i)->fetch, &shape, NULL) ||
		    shape.base != FETCH_SYMBOL)
			continue;
		g_autofree char *symbol = g_strndup(shape.name, shape.name_length);
		if (!refusal_symbol_is_missing(symbol))
			continue;
		g_autofree char *reason = g_strdup_printf("it has no symbol %s to read", symbol);
		refuse(def, reason, error);
		error_hint(error, "@SYMBOL needs the name in /proc/kallsyms, which lists variables "
				  "only with CONFIG_KALLSYMS_ALL.");
		return true;
	}
	return false;
}

bool refusal_explain(const tracefs *fs, const probe_def *def, int number, const char *old_log,
		     GError **error)
{
	struct log_entry entry = find_log_entry(fs, def, old_log);
	bool about_place =
		number == EINVAL || number == ENOENT || number == EILSEQ || number == EADDRNOTAVAIL;
	bool explained = false;
	if (def->kind == PROBE_USER)
		explained = explain_user_place(def, error);
	else if (about_place && !entry.argument)
		explained = (number == ENOENT && explain_missing_data(def, error)) ||
			    explain_kernel_place(fs, def, number, &entry, error);
	if (!explained)
		explain_number(def, number, &entry, error);
	else if (entry.text)
		error_hint(error, "Its error_log says: %s", entry.text);
	g_autofree char *line = probe_def_format(def);
	g_free(entry.text);
	g_free(entry.argument);
	return error_hint(error, "The definition was: %s", line);
}
