#include "cli/capture_options.h"

#include <math.h>

#include "base/cpu_list.h"
#include "base/error.h"
#include "base/log.h"
#include "capture/graph.h"
#include "capture/imports.h"
#include "cli/message.h"
#include "cli/surroundings.h"
#include "events/tasks.h"

enum {
	MOST_DURATION_DAYS = 3650
};

static bool take_tasks(GArray **tasks, const char *option, const char *list, GError **error)
{
	*tasks = *tasks ? *tasks : tasks_new();
	g_auto(GStrv) words = g_strsplit_set(*list ? list : " ", ", \n", -1);
	guint count = 0;
	for (char **word = words; *word; word++) {
		guint64 task;
		if (!**word && (word[1] || count))
			continue;
		if (!option_number(option, *word, 1, G_MAXINT, &task, error))
			return false;
		tasks_add(*tasks, (pid_t)task);
		count++;
	}
	return true;
}

static bool take_cpus(struct session_target *watched, const char *list, GError **error)
{
	g_clear_pointer(&watched->cpus, g_array_unref);
	watched->cpus = cpu_list_parse(list, error);
	return watched->cpus && (watched->cpus->len ||
				 error_set(error, ERROR_USAGE, "-C takes CPUs, such as 0,2-3"));
}

static bool take_duration(struct session_target *watched, const char *text, GError **error)
{
	static const struct {
		const char *name;
		GTimeSpan span;
	} units[] = {
		{ "", G_TIME_SPAN_SECOND },	   { "s", G_TIME_SPAN_SECOND },
		{ "ms", G_TIME_SPAN_MILLISECOND }, { "m", G_TIME_SPAN_MINUTE },
		{ "h", G_TIME_SPAN_HOUR },
	};
	char *unit;
	double number = g_ascii_strtod(text, &unit);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		double span = number * (double)units[i].span;
		if (g_str_equal(unit, units[i].name) && span >= 1 &&
		    span <= (double)(MOST_DURATION_DAYS * G_TIME_SPAN_DAY)) {
			watched->duration = llround(span);
			return true;
		}
	}
	return error_set(error, ERROR_USAGE,
			 "--duration takes a time such as 5, 1.5s, 200ms, 2m or 1h, not '%s'",
			 text);
}

static bool take_namespace(struct search *search, const char *text, GError **error)
{
	guint64 process = 0;
	bool is_sound = option_number("--target-ns", text, 1, G_MAXINT, &process, error);
	search->target_pid = (pid_t)process;
	return is_sound;
}

static bool take_filter(const struct capture *capture, const char *filter, GError **error)
{
	if (!capture->requests->len) {
		error_set(error, ERROR_USAGE, "--filter has no event or probe before it");
		return error_hint(error, "It applies to the last one given, so put it after that.");
	}
	struct capture_request *request = capture->requests->pdata[capture->requests->len - 1];
	filter_narrow(&request->filter, filter);
	return true;
}

static void use_image(struct capture_options *chosen, struct capture_request *request)
{
	request->kind = chosen->kind;
	request->image = chosen->image;
	chosen->image_is_used |= request->is_probe || strstr(request->text, "sdt_");
}

static bool check_image_used(const struct capture_options *chosen, GError **error)
{
	if (!chosen->image || chosen->image_is_used || chosen->has_import)
		return true;
	error_set(error, ERROR_USAGE, "no probe is given for %s", chosen->image);
	return error_hint(error, "--exec and --module apply to the probes after them.");
}

/* A single --exec or --module may also follow the probes that it is for. */
static bool apply_trailing_image(struct capture_options *chosen, GError **error)
{
	bool is_only = true;
	for (guint i = 0; i < chosen->capture.requests->len; i++)
		is_only &= !((const struct capture_request *)chosen->capture.requests->pdata[i])
				    ->image;
	for (guint i = 0; is_only && i < chosen->capture.requests->len; i++)
		use_image(chosen, chosen->capture.requests->pdata[i]);
	return check_image_used(chosen, error);
}

static bool take_image(struct capture_options *chosen, enum image_kind kind, const char *name,
		       GError **error)
{
	if (!check_image_used(chosen, error))
		return false;
	chosen->kind = kind;
	chosen->image = name;
	chosen->image_is_used = false;
	if (chosen->has_import)
		g_array_append_vals(chosen->capture.offered, &(struct target_name){ kind, name },
				    1);
	return true;
}

struct capture_request *capture_options_add(struct capture_options *chosen, const char *text,
					    bool is_probe)
{
	struct capture_request *request = capture_add_request(&chosen->capture, text, is_probe);
	use_image(chosen, request);
	return request;
}

void capture_options_init(struct capture_options *chosen, enum capture_purpose purpose,
			  const struct arguments *arguments)
{
	*chosen = (struct capture_options){ 0 };
	struct capture *capture = &chosen->capture;
	capture_init(capture, purpose);
	capture->target.command = arguments->words->len ? (char **)arguments->words->pdata : NULL;
	for (guint i = 0; i < arguments->options->len; i++)
		chosen->has_import |=
			g_array_index(arguments->options, struct given_option, i).key ==
			CAPTURE_IMPORT;
	capture->warn = message_warning;
	capture->inform = message_info;
}

bool capture_options_take(struct capture_options *chosen, const struct given_option *option,
			  GError **error)
{
	struct capture *capture = &chosen->capture;
	const char *value = option->value;
	if (limit_options_have(option->key))
		return limit_options_take(&capture->plan_options.limits, option, error);
	switch ((enum capture_key)option->key) {
	case CAPTURE_EVENT:
	case CAPTURE_PROBE:
		capture_options_add(chosen, value, option->key == CAPTURE_PROBE);
		break;
	case CAPTURE_FILTER:
		return take_filter(capture, value, error);
	case CAPTURE_BPF_FILTER:
		if (capture->user_filter_path)
			return error_set(error, ERROR_USAGE, "--bpf-filter can be given only once");
		capture->user_filter_path = value;
		break;
	case CAPTURE_EXEC:
		return take_image(chosen, IMAGE_PROGRAM, value, error);
	case CAPTURE_MODULE:
		return take_image(chosen, IMAGE_MODULE, value, error);
	case CAPTURE_TARGET_NS:
		return take_namespace(&capture->search, value, error);
	case CAPTURE_VMLINUX:
		capture->search.vmlinux = value;
		break;
	case CAPTURE_NO_INLINES:
		capture->plan_options.no_inlines = true;
		break;
	case CAPTURE_MAX_PROBES:
		return limit_take("--max-probes", value, 1, G_MAXINT,
				  &capture->plan_options.most_sites, error);
	case CAPTURE_SHARED:
		capture->plan_options.shared = true;
		break;
	case CAPTURE_URETPROBE:
		capture->plan_options.uretprobe = true;
		break;
	case CAPTURE_IMPORT:
		capture_add_request(capture, value, false)->use = USE_IMPORT;
		break;
	case CAPTURE_ALL_CPUS:
		capture->target.all_cpus = true;
		break;
	case CAPTURE_CPU:
		return take_cpus(&capture->target, value, error);
	case CAPTURE_PID:
		return take_tasks(&capture->target.processes, "-p", value, error);
	case CAPTURE_TID:
		return take_tasks(&capture->target.threads, "-t", value, error);
	case CAPTURE_CGROUP:
		g_ptr_array_add(capture->cgroups, (char *)value);
		capture->requests_before_cgroup = capture->requests->len;
		break;
	case CAPTURE_NO_INHERIT:
		capture->target.no_inherit = true;
		break;
	case CAPTURE_DURATION:
		return take_duration(&capture->target, value, error);
	case CAPTURE_GRAPH:
		if (capture->graph_root)
			return error_set(error, ERROR_USAGE, "--graph can be given only once");
		capture->graph_root = capture_options_add(chosen, value, true);
		break;
	case CAPTURE_GRAPH_DEPTH:
		return limit_take("--graph-depth", value, 1, MAX_GRAPH_DEPTH, &capture->graph_depth,
				  error);
	case CAPTURE_QUIET:
		log_verbosity = -1;
		break;
	case CAPTURE_VERBOSE:
		log_verbosity = MAX(log_verbosity, 0) + 1;
		break;
	}
	return true;
}

static bool check_target(struct capture *capture, GError **error)
{
	struct session_target *watched = &capture->target;
	bool has_tasks = session_target_has_tasks(watched);
	if (has_tasks && (watched->all_cpus || capture->cgroups->len))
		return error_set(error, ERROR_USAGE, "%s cannot be combined with -p or -t",
				 watched->all_cpus ? "-a" : "-G");
	watched->all_cpus |= capture->cgroups->len > 0;
	g_autofree char *program =
		watched->command ? workload_find_program(watched->command[0], error) : NULL;
	return program || !watched->command;
}

static bool check_namespace_used(const struct capture *capture, GError **error)
{
	bool has_program = false;
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		has_program |= request->kind == IMAGE_PROGRAM || strstr(request->text, "@/");
	}
	return has_program || !capture->search.target_pid ||
	       error_set(error, ERROR_USAGE, "--target-ns needs a program, named with --exec");
}

bool capture_options_check(struct capture_options *chosen, GError **error)
{
	surroundings_check();
	if (chosen->capture.graph_depth && !chosen->capture.graph_root)
		return error_set(error, ERROR_USAGE, "--graph-depth needs --graph");
	return check_target(&chosen->capture, error) && apply_trailing_image(chosen, error) &&
	       (!chosen->has_import || imports_expand(&chosen->capture, error)) &&
	       check_namespace_used(&chosen->capture, error);
}

static char *describe_tasks(const char *kind, const GArray *tasks)
{
	GString *text = g_string_new(kind);
	for (guint i = 0; i < tasks->len; i++)
		g_string_append_printf(text, "%s%d", i ? "," : " id '",
				       g_array_index(tasks, pid_t, i));
	return g_string_free(g_string_append_c(text, '\''), FALSE);
}

char *capture_describe_target(const struct capture *capture)
{
	const struct session_target *watched = &capture->target;
	if (watched->processes)
		return describe_tasks("process", watched->processes);
	if (watched->threads)
		return describe_tasks("thread", watched->threads);
	if (watched->cpus) {
		g_autofree char *cpus = cpu_list_format(watched->cpus);
		return g_strdup_printf("'CPU(s) %s'", cpus);
	}
	if (watched->all_cpus || !watched->command)
		return g_strdup("'system wide'");
	g_autofree char *command = g_strjoinv(" ", (char **)watched->command);
	return g_strdup_printf("'%s'", command);
}
