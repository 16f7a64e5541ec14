#include "perfdata/print_library.h"

#include <errno.h>
#include <event-parse.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/append.h"
#include "perfdata/print_unknown.h"

enum {
	/* The library trusts an offset and a length from the data, each of 16 bits. */
	PADDED_RAW_SIZE = 4 * (UINT16_MAX + 1),
	TRIAL_SECONDS = 5,
	TRIAL_TEXT_MOST = 1 << 20,
};

struct print_library {
	struct tep_handle *tep;
	GHashTable *events; /* Tracepoint to its tep_event, or to NULL. */
	bool distrusts;
	struct trace_seq text;
	uint8_t *padded_raw;
};

static char *resolve(void *data, unsigned long long *address, char **module)
{
	const struct symbol_hook *hook = data;
	uint64_t start = 0;
	const char *name = hook->resolve ? hook->resolve(hook->data, *address, &start) : NULL;
	if (name)
		*address = start;
	*module = NULL;
	return (char *)name;
}

print_library *print_library_new(const struct symbol_hook *hook)
{
	print_library *library = g_new0(print_library, 1);
	library->tep = tep_alloc();
	tep_set_file_bigendian(library->tep, tep_is_bigendian());
	tep_set_long_size(library->tep, sizeof(long));
	tep_set_function_resolver(library->tep, resolve, (void *)hook);
	library->events = g_hash_table_new(NULL, NULL);
	trace_seq_init(&library->text);
	return library;
}

void print_library_free(print_library *library)
{
	tep_free(library->tep);
	g_hash_table_unref(library->events);
	trace_seq_destroy(&library->text);
	g_free(library->padded_raw);
	g_free(library);
}

void print_library_distrust(print_library *library, bool big_endian, int long_size)
{
	library->distrusts = true;
	tep_set_file_bigendian(library->tep, big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(library->tep, long_size);
}

void print_library_add_strings(print_library *library, const char *lines)
{
	g_auto(GStrv) split = g_strsplit(lines, "\n", 0);
	for (char **line = split; *line; line++) {
		char *rest = NULL;
		uint64_t address = g_ascii_strtoull(*line, &rest, 16);
		/* The library looks two bytes back from the closing quote, for a "\n". */
		if (g_str_has_prefix(rest, " : \"") && strlen(rest) >= strlen(" : \"..\""))
			tep_register_print_string(library->tep, rest + strlen(" : "), address);
	}
}

static struct tep_event *parse_text(struct tep_handle *tep, const char *format, const char *group)
{
	struct tep_event *event = NULL;
	tep_parse_format(tep, &event, format, strlen(format), group);
	return event && !(event->flags & TEP_EVENT_FL_FAILED) ? event : NULL;
}

static struct tep_event *parse(print_library *library, const struct tracepoint *tracepoint)
{
	g_autofree char *known = print_format_without_unknowns(tracepoint->format);
	if (!known)
		return parse_text(library->tep, tracepoint->format, tracepoint->group);
	/* Where the whole is beyond the library, the plain fields tell more than what is left. */
	struct tep_handle *scratch = tep_alloc();
	bool is_usable = parse_text(scratch, tracepoint->format, tracepoint->group);
	tep_free(scratch);
	return is_usable ? parse_text(library->tep, known, tracepoint->group) : NULL;
}

static void print_padded(print_library *library, size_t size)
{
	struct tep_record record = { .data = library->padded_raw, .size = (int)size };
	trace_seq_reset(&library->text);
	tep_print_event(library->tep, &library->text, &record, "%s", TEP_PRINT_INFO);
}

/* Prints a record of zeros and one of ones, which between them take both ways of a condition. */
G_NORETURN static void run_trial(print_library *library, const struct tracepoint *tracepoint)
{
	static const struct symbol_hook no_names;
	const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM };
	for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
		signal(fatal[i], SIG_DFL);
	prctl(PR_SET_DUMPABLE, 0);
	close(STDERR_FILENO);
	alarm(TRIAL_SECONDS);
	tep_set_function_resolver(library->tep, resolve, (void *)&no_names);
	if (!parse(library, tracepoint))
		_exit(EXIT_FAILURE);
	uint16_t id = (uint16_t)tracepoint->id;
	id = tep_is_file_bigendian(library->tep) ? GUINT16_TO_BE(id) : GUINT16_TO_LE(id);
	for (int filling = 0; filling <= 1; filling++) {
		memset(library->padded_raw, filling, 4096);
		memcpy(library->padded_raw, &id, sizeof(id));
		print_padded(library, 4096);
	}
	_exit(library->text.len > TRIAL_TEXT_MOST);
}

static bool survives_trial(print_library *library, const struct tracepoint *tracepoint)
{
	int status = -1;
	pid_t child = fork();
	if (!child)
		run_trial(library, tracepoint);
	while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	return !status;
}

const struct tep_event *print_library_event(print_library *library,
					    const struct tracepoint *tracepoint)
{
	void *event = NULL;
	if (g_hash_table_lookup_extended(library->events, tracepoint, NULL, &event))
		return event;
	if (!library->padded_raw)
		library->padded_raw = g_malloc0(PADDED_RAW_SIZE);
	/* The library picks the format by the id that the data starts with. */
	bool is_usual = !tracepoint->is_probe && tracepoint->common_count &&
			!tracepoint->fields[0].offset && tracepoint->fields[0].size == 2 &&
			g_str_equal(tracepoint->fields[0].name, "common_type") &&
			!tep_find_event(library->tep, (int)tracepoint->id);
	if (is_usual && (!library->distrusts || survives_trial(library, tracepoint)))
		event = parse(library, tracepoint);
	g_hash_table_insert(library->events, (void *)tracepoint, event);
	return event;
}

static bool holds_all_fields(const struct tracepoint *tracepoint, struct bytes raw)
{
	for (unsigned i = 0; i < tracepoint->field_count; i++)
		if (!trace_field_bytes(&tracepoint->fields[i], raw).data)
			return false;
	return raw.data && raw.size <= UINT16_MAX;
}

bool print_library_run(print_library *library, const struct tracepoint *tracepoint,
		       struct bytes raw, GString *out)
{
	if (!print_library_event(library, tracepoint) || !holds_all_fields(tracepoint, raw) ||
	    trace_field_read(&tracepoint->fields[0], raw, 0).number != tracepoint->id)
		return false;
	memcpy(library->padded_raw, raw.data, raw.size);
	print_padded(library, raw.size);
	memset(library->padded_raw, 0, raw.size);

	size_t length = strnlen(library->text.buffer, library->text.len);
	while (length && library->text.buffer[length - 1] == '\n')
		length--;
	append_printable(out, library->text.buffer, length);
	return true;
}
