/* The command line of `kp probe`. */
#include "buildid-cache/store.h"
#include "cli/probe/actions.h"

#include "base/error.h"
#include "base/lines.h"
#include "base/log.h"
#include "cli/command.h"
#include "cli/message.h"
#include "cli/site_options.h"
#include "cli/surroundings.h"

/* An action's key is its enum probe_action. */
enum probe_option {
	OPTION_EXEC = 1 << 16,
	OPTION_MODULE,
	OPTION_VMLINUX,
	OPTION_SOURCE,
	OPTION_SYMFS,
	OPTION_TARGET_NS,
	OPTION_FORCE,
	OPTION_DRY_RUN,
	OPTION_NO_INLINES,
	OPTION_MAX_PROBES,
	OPTION_STRICT,
	OPTION_SHARED,
	OPTION_URETPROBE,
	OPTION_KEEP_GOING,
	OPTION_BOOTCONFIG,
	OPTION_CACHE,
	OPTION_EXPORT,
	OPTION_EXTERNS,
	OPTION_RANGE,
	OPTION_FILTER,
	OPTION_DEMANGLE,
	OPTION_NO_DEMANGLE,
	OPTION_DEMANGLE_KERNEL,
	OPTION_NO_DEMANGLE_KERNEL,
	OPTION_JSON,
	OPTION_VERBOSE,
	OPTION_QUIET,
};

static const struct option_spec options[] = {
	{ ACTION_ADD, 'a', "add", "PROBE", "Add a probe; @FILE or - reads one from each line" },
	{ ACTION_DEFINE, 'D', "definition", "PROBE",
	  "Print its definitions for tracefs, and add nothing" },
	{ ACTION_DELETE, 'd', "del", "EVENT", "Remove the probes that match a filter" },
	{ ACTION_LIST, 'l', "list", "EVENT", "List the probes that the kernel has",
	  OPTION_VALUE_OPTIONAL },
	{ ACTION_LINES, 'L', "line", "RANGE",
	  "Show source, with numbers on the lines that can be probed; - reads a stack trace" },
	{ ACTION_VARIABLES, 'V', "vars", "POINT", "List the variables that can be read there" },
	{ ACTION_TYPES, 0, "type", "TYPE", "Show a type's members with their offsets and sizes" },
	{ ACTION_FUNCTIONS, 'F', "funcs", "FILTER", "List the functions that can be probed",
	  OPTION_VALUE_OPTIONAL },
	{ ACTION_MARKERS, 0, "sdt", "FILTER", "List the SDT markers of a program",
	  OPTION_VALUE_OPTIONAL },
	{ ACTION_IMPORT, 0, "import", "FILE", "Add exported probes, if the build IDs here match" },
	{ OPTION_EXPORT, 0, "export", "FILE",
	  "Write the resolved probes to FILE, and add nothing" },
	{ OPTION_CACHE, 0, "cache", NULL,
	  "Also save the probes (with -n, only save); with -l or -d, act on saved probes" },
	{ OPTION_EXEC, 'x', "exec", "PATH", "Probe this program or library" },
	{ OPTION_MODULE, 'm', "module", "MODULE", "Probe this kernel module: a name or a file" },
	{ OPTION_VMLINUX, 'k', "vmlinux", "FILE", "Read this kernel image" },
	{ OPTION_SOURCE, 's', "source", "DIR", "Look for source files under DIR" },
	{ OPTION_SYMFS, 0, "symfs", "DIR", "Look for kernels, modules and debug files under DIR" },
	{ OPTION_TARGET_NS, 0, "target-ns", "PID",
	  "Look for the program in the mount namespace of this process" },
	{ OPTION_FORCE, 'f', "force", NULL,
	  "Add _N to an event name that exists; allow an offset that cannot be checked" },
	{ OPTION_DRY_RUN, 'n', "dry-run", NULL, "Say what would be added or removed" },
	{ OPTION_NO_INLINES, 0, "no-inlines", NULL, "Leave out inlined copies" },
	{ OPTION_MAX_PROBES, 0, "max-probes", "N", "Allow N sites for each probe (default 8192)" },
	{ OPTION_STRICT, 0, "strict", NULL, "Fail if any site or variable would be left out" },
	{ OPTION_SHARED, 0, "shared", NULL, SHARED_HELP },
	{ OPTION_URETPROBE, 0, "uretprobe", NULL, URETPROBE_HELP },
	LIMIT_OPTIONS("With --export: "),
	{ OPTION_KEEP_GOING, 0, "keep-going", NULL,
	  "With -D: report a probe that fails, and print the others" },
	{ OPTION_BOOTCONFIG, 0, "bootconfig", NULL,
	  "With -D: print for the kernel's boot configuration" },
	{ OPTION_EXTERNS, 0, "externs", NULL, "With -V: list global variables too" },
	{ OPTION_RANGE, 0, "range", NULL, "With -V: show where each variable can be read" },
	{ OPTION_FILTER, 0, "filter", "FILTER",
	  "List only what matches these globs, joined by ! & | ( )" },
	{ OPTION_DEMANGLE, 0, "demangle", NULL,
	  "With -F: show C++ and Rust names as in the source (default)" },
	{ OPTION_NO_DEMANGLE, 0, "no-demangle", NULL, "With -F: show them as in the symbol table" },
	{ OPTION_DEMANGLE_KERNEL, 0, "demangle-kernel", NULL,
	  "With -F: demangle the kernel's names too" },
	{ OPTION_NO_DEMANGLE_KERNEL, 0, "no-demangle-kernel", NULL,
	  "With -F: leave the kernel's names mangled (default)" },
	{ OPTION_JSON, 0, "json", NULL, "Print JSON" },
	{ OPTION_VERBOSE, 'v', "verbose", NULL, "Say which files are read and what is written" },
	{ OPTION_QUIET, 'q', "quiet", NULL, "Print only results and errors" },
	{ 0 },
};

enum {
	PLANNING = ACTION_ADD | ACTION_DEFINE,
	RESOLVING = PLANNING | ACTION_LINES | ACTION_VARIABLES,
	READING = RESOLVING | ACTION_TYPES | ACTION_FUNCTIONS | ACTION_MARKERS,
};

/* The actions on which an option has an effect. */
static unsigned actions_of(enum probe_option key)
{
	switch (key) {
	case OPTION_SOURCE:
		return RESOLVING;
	case OPTION_VMLINUX:
	case OPTION_SYMFS:
		return ~(unsigned)ACTION_IMPORT;
	case OPTION_FORCE:
		return PLANNING | ACTION_VARIABLES | ACTION_IMPORT;
	case OPTION_DRY_RUN:
		return PLANNING | ACTION_DELETE | ACTION_IMPORT;
	case OPTION_CACHE:
		return ACTION_ADD | ACTION_IMPORT | ACTION_LIST | ACTION_DELETE;
	case OPTION_EXPORT:
		return ACTION_ADD;
	case OPTION_NO_INLINES:
	case OPTION_MAX_PROBES:
	case OPTION_SHARED:
		return RESOLVING;
	case OPTION_STRICT:
	case OPTION_URETPROBE:
		return PLANNING;
	case OPTION_KEEP_GOING:
	case OPTION_BOOTCONFIG:
		return ACTION_DEFINE;
	case OPTION_EXTERNS:
	case OPTION_RANGE:
		return ACTION_VARIABLES;
	case OPTION_FILTER:
		return ACTION_VARIABLES | ACTION_FUNCTIONS | ACTION_LIST | ACTION_MARKERS;
	case OPTION_JSON:
		return READING | ACTION_LIST | ACTION_IMPORT;
	default:
		return ~0U;
	}
}

static void clear_item(void *data)
{
	struct probe_item *item = data;
	g_free(item->text);
	g_free(item->origin);
}

static bool set_action(struct probe_request *request, enum probe_action action, GError **error)
{
	if (request->action && request->action != action)
		return error_set(error, ERROR_USAGE, "--%s and --%s cannot be used together",
				 option_name(options, request->action),
				 option_name(options, action));
	request->action = action;
	return true;
}

/* "@tuple:3" is a line of a source file, unless a list has just that name. */
static bool names_list(const char *text)
{
	if (*text != '@')
		return g_str_equal(text, "-");
	return !strpbrk(text, ":;") || g_file_test(text + 1, G_FILE_TEST_EXISTS);
}

static bool add_items(struct probe_request *request, const char *text, GError **error)
{
	if (!(request->action & PLANNING) || !names_list(text)) {
		struct probe_item item = { g_strdup(text), NULL, request->target };
		g_array_append_val(request->items, item);
		return true;
	}
	const char *path = text + (*text == '@');
	const char *shown = g_str_equal(path, "-") ? "standard input" : path;
	g_autoptr(GArray) lines = lines_read(path, error);
	if (lines && lines->len &&
	    g_str_equal(g_array_index(lines, struct numbered_line, 0).text, "{")) {
		error_set(error, ERROR_USAGE, "%s is JSON, not a list of probes", shown);
		return error_hint(error, "For what --export wrote, use --import.");
	}
	for (guint i = 0; lines && i < lines->len; i++) {
		const struct numbered_line *line = &g_array_index(lines, struct numbered_line, i);
		struct probe_item item = { g_strdup(line->text),
					   g_strdup_printf("%s:%u", shown, line->number),
					   request->target };
		g_array_append_val(request->items, item);
	}
	return lines &&
	       (lines->len || error_set(error, ERROR_BAD_DATA, "%s holds no probe", shown));
}

static bool take_number(struct probe_request *request, const struct given_option *given,
			GError **error)
{
	guint64 number;
	g_autofree char *name = g_strconcat("--", option_name(options, given->key), NULL);
	if (!option_number(name, given->value, 1, G_MAXINT, &number, error))
		return false;
	if (given->key == OPTION_TARGET_NS)
		request->search.target_pid = (pid_t)number;
	else
		request->options.most_sites = (unsigned)number;
	return true;
}

static bool take_option(struct probe_request *request, const struct given_option *given,
			GError **error)
{
	const struct {
		enum probe_option key;
		bool *flag;
		const char **text;
	} plain[] = {
		{ OPTION_VMLINUX, NULL, &request->search.vmlinux },
		{ OPTION_SOURCE, NULL, &request->search.source },
		{ OPTION_SYMFS, NULL, &request->search.symfs },
		{ OPTION_FILTER, NULL, &request->filter },
		{ OPTION_EXPORT, NULL, &request->export_path },
		{ OPTION_CACHE, &request->cache },
		{ OPTION_FORCE, &request->options.force },
		{ OPTION_DRY_RUN, &request->dry_run },
		{ OPTION_NO_INLINES, &request->options.no_inlines },
		{ OPTION_STRICT, &request->options.strict },
		{ OPTION_SHARED, &request->options.shared },
		{ OPTION_URETPROBE, &request->options.uretprobe },
		{ OPTION_KEEP_GOING, &request->keep_going },
		{ OPTION_BOOTCONFIG, &request->options.at_boot },
		{ OPTION_EXTERNS, &request->externs },
		{ OPTION_RANGE, &request->ranges },
		{ OPTION_JSON, &request->json },
	};
	int key = given->key;
	for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
		if ((int)plain[i].key == key && plain[i].flag)
			*plain[i].flag = true;
		else if ((int)plain[i].key == key)
			*plain[i].text = given->value;
	}
	if (limit_options_have(key))
		return limit_options_take(&request->options.limits, given, error);
	if (key < OPTION_EXEC)
		return set_action(request, key, error) &&
		       (!given->value || add_items(request, given->value, error));
	if (key == OPTION_EXEC || key == OPTION_MODULE) {
		request->target =
			(struct target_name){ key == OPTION_EXEC ? IMAGE_PROGRAM : IMAGE_MODULE,
					      given->value };
		g_array_append_val(request->named, request->target);
	}
	if (key == OPTION_DEMANGLE || key == OPTION_NO_DEMANGLE)
		request->demangle = key == OPTION_DEMANGLE;
	if (key == OPTION_DEMANGLE_KERNEL || key == OPTION_NO_DEMANGLE_KERNEL)
		request->demangle_kernel = key == OPTION_DEMANGLE_KERNEL;
	if (key == OPTION_VERBOSE || key == OPTION_QUIET) {
		if (key == OPTION_QUIET ? log_verbosity > 0 : log_verbosity < 0)
			return error_set(error, ERROR_USAGE,
					 "--quiet and --verbose cannot be used together");
		log_verbosity = key == OPTION_QUIET ? -1 : log_verbosity + 1;
	}
	return (key != OPTION_TARGET_NS && key != OPTION_MAX_PROBES) ||
	       take_number(request, given, error);
}

/* As with perf, the bare words are one probe, after the absolute path of a target if there is one.
 */
static bool take_words(struct probe_request *request, char **words, GError **error)
{
	if (words[0] && words[1] && *words[0] == '/' && !request->target.name &&
	    !strpbrk(words[0], ":;")) {
		bool is_module = g_str_has_suffix(words[0], ".ko") || strstr(words[0], ".ko.");
		request->target =
			(struct target_name){ is_module ? IMAGE_MODULE : IMAGE_PROGRAM, words[0] };
		words++;
	}
	if (!*words)
		return true;
	g_autofree char *text = g_strjoinv(" ", words);
	if (request->action && request->action != ACTION_ADD) {
		error_set(error, ERROR_USAGE,
			  "'%s' would be a probe to add, which --%s does not do", text,
			  option_name(options, request->action));
		return error_hint(error, "Put a probe and its arguments in one pair of quotes.");
	}
	request->action = ACTION_ADD;
	return add_items(request, text, error);
}

/* A target applies to what follows it. If nothing does, it applies to what came before. */
static void apply_trailing_target(struct probe_request *request)
{
	struct probe_item *items = (void *)request->items->data;
	guint count = request->items->len;
	if (count && !items[count - 1].target.name)
		for (guint i = 0; i < count; i++)
			items[i].target = request->target;
}

static bool check_targets(const struct probe_request *request, GError **error)
{
	guint count = request->items->len;
	if (request->named->len > 1 &&
	    request->action & (ACTION_LIST | ACTION_FUNCTIONS | ACTION_MARKERS))
		return error_set(error, ERROR_USAGE, "--%s takes one target at most",
				 option_name(options, request->action));
	bool reads_kernel = !count && request->target.kind != IMAGE_PROGRAM;
	for (guint i = 0; i < count; i++)
		reads_kernel |= probe_request_item(request, i)->target.kind != IMAGE_PROGRAM;
	if (request->search.vmlinux && !reads_kernel)
		return error_set(error, ERROR_USAGE, "--vmlinux has no meaning for a program");
	for (guint i = 0; count && i < request->named->len; i++) {
		const char *name = g_array_index(request->named, struct target_name, i).name;
		bool is_used = false;
		for (guint k = 0; k < count; k++)
			is_used |= probe_request_item(request, k)->target.name == name;
		if (!is_used)
			return error_set(error, ERROR_USAGE, "nothing follows the target %s", name);
	}
	return true;
}

static bool check_options(const struct probe_request *request, const struct arguments *arguments,
			  GError **error)
{
	if (!request->action) {
		error_set(error, ERROR_USAGE, "there is nothing to do");
		return error_hint(
			error,
			"Give a probe to add, or one of -D, -d, -l, -L, -V and -F. See: kp probe --help");
	}
	for (guint i = 0; i < arguments->options->len; i++) {
		int key = g_array_index(arguments->options, struct given_option, i).key;
		if (limit_options_have(key) && !request->export_path)
			return error_set(
				error, ERROR_USAGE,
				"--%s is for --export, as a definition holds no whole values",
				option_name(options, key));
		if (key >= OPTION_EXEC && !(actions_of(key) & request->action))
			return error_set(error, ERROR_USAGE, "--%s has no meaning with --%s",
					 option_name(options, key),
					 option_name(options, request->action));
	}
	if (request->action != ACTION_IMPORT && !check_targets(request, error))
		return false;
	if (request->export_path && (request->json || request->dry_run))
		return error_set(error, ERROR_USAGE,
				 "--export adds nothing and writes JSON, so it takes no --%s",
				 request->json ? "json" : "dry-run");
	if (request->options.at_boot && request->json)
		return error_set(error, ERROR_USAGE,
				 "--bootconfig and --json cannot be used together");
	return true;
}

/* Scripts may give these, so they are no errors. */
static void warn_of_unused(const struct probe_request *request, const struct arguments *arguments)
{
	const struct given_option *given = (const void *)arguments->options->data;
	for (guint i = 0; i < arguments->options->len; i++) {
		guint next = i + 1;
		if (given[i].key <= OPTION_MODULE || !given[i].value)
			continue;
		while (next < arguments->options->len && given[next].key != given[i].key)
			next++;
		if (next < arguments->options->len &&
		    !g_str_equal(given[next].value, given[i].value))
			message_warning("only the last --%s counts, so '%s' is not used.",
					option_name(options, given[i].key), given[i].value);
	}
	bool has_program =
		request->target.kind == IMAGE_PROGRAM || request->action == ACTION_IMPORT;
	for (guint i = 0; i < request->items->len; i++) {
		const struct probe_item *item = probe_request_item(request, i);
		has_program |= item->target.kind == IMAGE_PROGRAM || strstr(item->text, "@/");
	}
	if (request->search.target_pid && !has_program)
		message_warning("--target-ns is not used, as no program is named with -x.");
}

static bool perform(const struct probe_request *request, GError **error)
{
	switch (request->action) {
	case ACTION_DELETE:
		return (request->cache ? probe_cache_delete : probe_delete)(request, error);
	case ACTION_LIST:
		return (request->cache ? probe_cache_list : probe_list)(request, error);
	case ACTION_LINES:
		return probe_show_lines(request, error);
	case ACTION_VARIABLES:
		return probe_show_variables(request, error);
	case ACTION_TYPES:
		return probe_show_types(request, error);
	case ACTION_FUNCTIONS:
		return probe_show_functions(request, error);
	case ACTION_MARKERS:
		return probe_show_markers(request, error);
	default:
		return probe_add(request, error);
	}
}

static int run(const struct arguments *arguments, GError **error)
{
	g_autoptr(GArray) items = g_array_new(FALSE, FALSE, sizeof(struct probe_item));
	g_array_set_clear_func(items, clear_item);
	g_autoptr(GArray) named = g_array_new(FALSE, FALSE, sizeof(struct target_name));
	struct probe_request request = { .items = items, .named = named, .demangle = true };
	for (guint i = 0; i < arguments->options->len; i++)
		if (!take_option(&request,
				 &g_array_index(arguments->options, struct given_option, i), error))
			return EXIT_FAILED;
	if (arguments->words->len && !take_words(&request, (char **)arguments->words->pdata, error))
		return EXIT_FAILED;
	apply_trailing_target(&request);
	if (!check_options(&request, arguments, error))
		return EXIT_USAGE;
	warn_of_unused(&request, arguments);
	surroundings_check();
	g_autoptr(target_set) targets = target_set_new(&request.search);
	request.targets = targets;
	return perform(&request, error) ? EXIT_OK : EXIT_FAILED;
}

const struct command probe_command = {
	.name = "probe",
	.summary = "Add, list and remove probes, and show what can be probed",
	.description =
		"Turns a place in the source into kprobes or uprobes. A probe is "
		"[[GROUP:]EVENT=]POINT followed by the values to read. POINT is a function, "
		"FUNCTION:LINE counted from its declaration, FILE:LINE, FUNCTION+OFFSET, "
		"FUNCTION%return, or an SDT marker %PROVIDER:NAME. A value is a variable, a "
		"C expression such as ((struct tcp_sock *)sk)->snd_cwnd, $params, $vars or $retval, and may "
		"end in a type such as :string.\n\n"
		"The target is the running kernel unless -x, -m or -k names another. All of the "
		"probes are added or none, and they stay until -d removes them. A value that "
		"cannot be read is refused with the reason. Adding, removing and -l need "
		"root, and so does -D for the running kernel.",
	.usage = "[OPTIONS] PROBE [ARGUMENT...]\n"
		 "[OPTIONS] -a|-D 'PROBE [ARGUMENT...]'...\n"
		 "[OPTIONS] -L RANGE | -V POINT | --type TYPE | -F [FILTER] | --sdt [FILTER]\n"
		 "[OPTIONS] --export FILE -a PROBE... | --import FILE\n"
		 "[--cache] -l [FILTER] | -d FILTER",
	.examples = "kp probe -L icmp_rcv\n"
		    "dmesg | kp probe -L -\n"
		    "kp probe -V tcp_sendmsg\n"
		    "kp probe --type 'struct sock'\n"
		    "kp probe 'tcp_sendmsg size sk->sk_err'\n"
		    "kp probe 'do_sys_openat2%return $retval'\n"
		    "kp probe -m btrfs 'btrfs_sync_file:12 $vars'\n"
		    "kp probe -x ./server 'handle.c:120 req->path:string'\n"
		    "kp probe -d 'tcp*'",
	.options = options,
	.run = run,
};
