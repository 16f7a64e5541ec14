/*
 * The pipe carries a JSON value a line: first the sources of report/python, then an object for each
 * event, an array for each sample, and null when the input pauses.
 */
#include "cli/script_python.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/script_json.h"
#include "perfdata/value_names.h"
#include "report/embedded.h"

/* Python would search the working folder first, for `json` too. */
static const char bootstrap[] = "import sys\n"
				"sys.path = [folder for folder in sys.path if folder]\n"
				"import json\n"
				"stream = open(int(sys.argv[1]), 'rb')\n"
				"sources = json.loads(stream.readline())\n"
				"runner = {'__name__': 'kp_runner'}\n"
				"exec(compile(sources.pop('runner'), '<kp>', 'exec'), runner)\n"
				"runner['main'](stream, sources, sys.argv[2:])";

enum {
	STREAM_FD = 3
};

const char *python_check_script(const char *path, GError **error)
{
	if (!g_ascii_strncasecmp(path, "python:", 7) || g_str_has_prefix(path, "py:"))
		path = strchr(path, ':') + 1;
	if (g_str_has_suffix(path, ".pl"))
		error_set(error, ERROR_UNSUPPORTED, "%s is Perl, and kp runs only Python", path);
	else if (g_file_test(path, G_FILE_TEST_IS_DIR))
		error_set_errno(error, EISDIR, "cannot read %s", path);
	else if (access(path, R_OK))
		error_set_errno(error, errno, "cannot read %s", path);
	else
		return path;
	return NULL;
}

static void send_value(FILE *stream, json_object *value)
{
	fputs(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN), stream);
	fputc('\n', stream);
	json_object_put(value);
}

static json_object *json_bytes(const void *data, size_t size)
{
	g_autofree char *text = g_base64_encode(data, size);
	return json_object_new_string(text);
}

static void add_number(json_object *array, uint64_t number)
{
	json_object_array_add(array, json_object_new_uint64(number));
}

static json_object *describe_event(const struct recorded_event *event)
{
	const struct tracepoint *tracepoint = event->tracepoint;
	json_object *object = json_object_new_object();
	json_set_number(object, "index", event->index);
	json_set_text(object, "name", event->name);
	json_object_object_add(object, "attr", json_bytes(&event->attr, sizeof(event->attr)));
	json_set_bool(object, "switches", event->attr.context_switch);
	if (!tracepoint)
		return object;
	g_autofree char *handler = g_strconcat(tracepoint->group, "__", tracepoint->name, NULL);
	json_set_text(object, "handler", handler);
	json_set_number(object, "common", tracepoint->common_count);
	json_object *fields = json_set_array(object, "fields");
	for (unsigned i = 0; i < tracepoint->field_count; i++)
		json_object_array_add(fields, json_text(tracepoint->fields[i].name));
	g_autoptr(GArray) names = tracepoint_value_names(tracepoint);
	json_object *list = json_set_array(object, "value_names");
	for (guint i = 0; i < names->len; i++) {
		const struct value_name *name = &g_array_index(names, struct value_name, i);
		json_object *entry = json_append_object(list);
		json_set_text(entry, "field", name->field);
		json_set_text(entry, "delimiter", name->delimiter);
		json_object_object_add(entry, "value", json_object_new_uint64(name->value));
		json_set_text(entry, "name", name->name);
	}
	return object;
}

/* [BASE64] stands for a bytearray, which perf makes of what is neither a number nor text. */
static json_object *describe_value(const struct trace_field *field, struct bytes raw)
{
	struct trace_value value = trace_field_read(field, raw, 0);
	bool is_text = value.kind == TRACE_TEXT &&
		       g_utf8_validate_len((const char *)value.text.data, value.text.size, NULL);
	if (!field->is_array && (is_text || value.kind == TRACE_NUMBER))
		return json_trace_value(field, value, false);
	json_object *list = json_object_new_array();
	if (!field->is_array || !field->is_text) {
		struct bytes bytes = trace_field_bytes(field, raw);
		json_object_array_add(list, json_bytes(bytes.data, bytes.size));
		return list;
	}
	json_object_array_add(list, NULL); /* A list of strings follows. */
	for (size_t i = 0; i < trace_field_count(field, raw); i++)
		json_object_array_add(
			list, json_trace_value(field, trace_field_read(field, raw, i), false));
	return list;
}

static json_object *describe_values(const struct tracepoint *tracepoint, struct bytes raw)
{
	json_object *values = json_object_new_array();
	for (unsigned i = 0; tracepoint && i < tracepoint->field_count; i++)
		json_object_array_add(values, describe_value(&tracepoint->fields[i], raw));
	return values;
}

static json_object *describe_frame(const struct frame *frame)
{
	const struct function *function = frame->function;
	json_object *object = json_object_new_object();
	json_object_object_add(object, "ip", json_object_new_uint64(frame->ip));
	if (function) {
		static const int bindings[] = { STB_GLOBAL, STB_WEAK, STB_LOCAL };
		uint64_t start = frame->offset - frame->distance;
		json_object *symbol = json_set_object(object, "sym");
		json_object_object_add(symbol, "start", json_object_new_uint64(start));
		json_object_object_add(symbol, "end",
				       json_object_new_uint64(start + function->size));
		json_set_number(symbol, "binding", bindings[function->binding]);
		json_set_text(symbol, "name", function->name);
		json_object_object_add(object, "sym_off", json_object_new_uint64(frame->distance));
	}
	if (!g_str_equal(frame->binary->path, UNKNOWN_NAME))
		json_set_text(object, "dso", frame->binary->path);
	return object;
}

static json_object *describe_place(struct hit *hit)
{
	const struct frame *frame = hit_frame(hit);
	const struct mapping *mapping =
		machine_mapping(replay_machine(hit->source),
				frame->binary->in_kernel ? NULL : hit->thread, frame->ip);
	json_object *object = json_object_new_object();
	if (mapping) {
		json_set_text(object, "dso", frame->binary->path);
		json_set_text(object, "dso_bid",
			      frame->binary->build_id ? frame->binary->build_id : "");
		json_object_object_add(object, "dso_map_start",
				       json_object_new_uint64(mapping->start));
		json_object_object_add(object, "dso_map_end", json_object_new_uint64(mapping->end));
	}
	if (frame->function) {
		json_set_text(object, "symbol", frame->function->name);
		json_object_object_add(object, "symoff", json_object_new_uint64(frame->distance));
	}
	return object;
}

/* In the order of `Sample` in report/python/runner.py. */
static json_object *describe_sample(struct hit *hit)
{
	const struct sample *sample = &hit->sample;
	const uint64_t numbers[] = {
		hit->event->index,
		(uint32_t)sample->pid,
		(uint32_t)sample->tid,
		(uint32_t)sample->cpu,
		sample->ip,
		sample->time,
		sample->period,
		sample->physical_address,
		sample->addr,
		sample->weight,
		sample->transaction,
		sample->data_source,
		sample->misc & PERF_RECORD_MISC_CPUMODE_MASK,
	};
	json_object *array = json_object_new_array();
	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
		add_number(array, numbers[i]);
	json_object_array_add(array, json_text(hit->thread->comm));
	json_object_array_add(array, json_bytes(sample->raw.data, sample->raw.size));
	json_object_array_add(array, describe_values(hit->event->tracepoint, sample->raw));
	json_object_array_add(array, describe_place(hit));
	json_object *frames = json_object_new_array();
	const struct stack *stack = hit_stack(hit);
	for (unsigned i = 0; i < stack->depth; i++)
		json_object_array_add(frames, describe_frame(&stack->frames[i]));
	json_object_array_add(array, frames);
	return array;
}

static void feed(replay *source, FILE *stream)
{
	json_object *sources = json_object_new_object();
	json_set_text(sources, "runner", EMBEDDED_RUNNER_PY);
	json_set_text(sources, "perf_trace_context", EMBEDDED_PERF_TRACE_CONTEXT_PY);
	json_set_text(sources, "Core", EMBEDDED_CORE_PY);
	json_set_text(sources, "Util", EMBEDDED_UTIL_PY);
	send_value(stream, sources);

	guint described = 0;
	const GPtrArray *events = replay_events(source);
	for (struct hit *hit; !ferror(stream) && (hit = replay_next(source));) {
		while (described < events->len)
			send_value(stream, describe_event(events->pdata[described++]));
		if (hit->kind == HIT_SAMPLE) {
			send_value(stream, describe_sample(hit));
		} else if (hit->kind == HIT_PAUSE) {
			fputs("null\n", stream);
			fflush(stream);
		}
	}
}

static bool start_interpreter(const GPtrArray *words, bool shares_input, int fd, GPid *pid,
			      GError **error)
{
	const char *interpreter = g_getenv("KP_PYTHON");
	g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(0, NULL, true);
	g_ptr_array_add(argv, (char *)(interpreter && *interpreter ? interpreter : "python3"));
	g_ptr_array_add(argv, "-c");
	g_ptr_array_add(argv, (char *)bootstrap);
	g_ptr_array_add(argv, "3");
	g_ptr_array_extend(argv, (GPtrArray *)words, NULL, NULL);
	g_autoptr(GError) cause = NULL;
	fflush(stdout);
	if (g_spawn_async_with_pipes_and_fds(
		    NULL, (const char *const *)argv->pdata, NULL,
		    G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
			    (shares_input ? G_SPAWN_CHILD_INHERITS_STDIN : 0),
		    NULL, NULL, -1, -1, -1, &fd, &(int){ STREAM_FD }, 1, pid, NULL, NULL, NULL,
		    &cause))
		return true;
	error_set(error, ERROR_NOT_FOUND, "cannot start Python: %s", cause->message);
	return error_hint(error, "Install python3, or name an interpreter in KP_PYTHON.");
}

int python_run_handlers(replay *source, const GPtrArray *words, GError **error)
{
	int ends[2];
	GPid pid = 0;
	if (pipe2(ends, O_CLOEXEC))
		return !error_set_errno(error, errno, "cannot make a pipe");
	bool shares_input =
		!g_str_equal(recording_name(replay_recording(source)), "standard input");
	bool started = start_interpreter(words, shares_input, ends[0], &pid, error);
	close(ends[0]);
	FILE *stream = fdopen(ends[1], "w");
	signal(SIGPIPE, SIG_IGN);
	if (started)
		feed(source, stream);
	fclose(stream);
	signal(SIGPIPE, SIG_DFL);
	int status = 0;
	if (!started || waitpid(pid, &status, 0) < 0)
		return EXIT_FAILURE;
	if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
		error_set(error, ERROR_SYSTEM, "Python ended: %s", g_strsignal(WTERMSIG(status)));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
