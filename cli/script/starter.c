/* `kp script -g python` */
#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "cli/script/handler_fields.h"
#include "cli/script/python.h"

static const char opening[] =
	"# Handlers for a recording's events. Run them with: kp script -s THIS_FILE\n"
	"import os\n"
	"import sys\n"
	"\n"
	"sys.path.append(os.environ['PERF_EXEC_PATH']\n"
	"                + '/scripts/python/Perf-Trace-Util/lib/Perf/Trace')\n"
	"\n"
	"from perf_trace_context import *  # common_pc(context), common_flags(context)\n"
	"from Core import *  # autodict(), flag_str(), symbol_str()\n"
	"\n\n"
	"def trace_begin():\n"
	"    print('in trace_begin')\n"
	"\n\n"
	"def trace_end():\n"
	"    print('in trace_end')\n"
	"\n\n"
	"def show(name, cpu, secs, nsecs, tid, comm, stack, fields):\n"
	"    values = ' '.join(f'{key}={value!r}' for key, value in fields.items())\n"
	"    print(f'{name} {cpu} {secs}.{nsecs:09} {tid} {comm} {values}')\n"
	"    for frame in stack:\n"
	"        print(f\"    {frame['ip']:x} {frame.get('sym', {}).get('name', '')}\")\n";

static const char closing[] =
	"\n\n"
	"def trace_unhandled(event_name, context, event_fields_dict, perf_sample_dict):\n"
	"    print(event_name, event_fields_dict)\n"
	"\n\n"
	"def process_event(sample):  # for events that are not tracepoints\n"
	"    print(sample['ev_name'], sample['comm'], sample.get('symbol'))\n";

static bool is_identifier(const char *name)
{
	return *name && !g_ascii_isdigit(*name) &&
	       !name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_")];
}

/* Arguments go by position, so one that Python would not take can have any other name. */
static char *parameter_name(const char *field, GHashTable *taken)
{
	g_autofree char *spaced = g_strconcat(" ", field, " ", NULL);
	GString *name = g_string_new(is_identifier(field) ? field : "field");
	if (strstr(" False None True and as assert async await break class continue def del elif "
		   "else except finally for from global if import in is lambda nonlocal not or pass "
		   "raise return try while with yield show event_name context common_cpu common_secs "
		   "common_nsecs common_pid common_comm common_callchain perf_sample_dict __debug__ ",
		   spaced))
		g_string_append_c(name, '_');
	while (g_hash_table_contains(taken, name->str))
		g_string_append_c(name, '_');
	g_hash_table_add(taken, name->str);
	return g_string_free(name, false);
}

static void write_handler(const struct tracepoint *tracepoint, FILE *file)
{
	g_autofree char *handler = g_strconcat(tracepoint->group, "__", tracepoint->name, NULL);
	if (!is_identifier(handler))
		return;
	g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) parameters = g_string_new(NULL);
	g_autoptr(GString) fields = g_string_new(NULL);
	g_autoptr(GArray) list = handler_fields_list(tracepoint);
	for (guint i = 0; i < list->len; i++) {
		const struct handler_field *listed = &g_array_index(list, struct handler_field, i);
		if (listed->is_optional && is_identifier(listed->name))
			g_string_append_printf(
				fields, "        '%s': perf_sample_dict['fields'].get('%s'),\n",
				listed->name, listed->name);
		if (listed->is_optional)
			continue;
		const char *name = parameter_name(listed->name, taken);
		g_string_append_printf(parameters, "%s, ", name);
		g_string_append_printf(fields, "        '%s': %s,\n", name, name);
	}
	fprintf(file,
		"\n\ndef %s(\n"
		"        event_name, context, common_cpu, common_secs, common_nsecs,\n"
		"        common_pid, common_comm, common_callchain,\n"
		"        %sperf_sample_dict):\n"
		"    show(event_name, common_cpu, common_secs, common_nsecs, common_pid,\n"
		"         common_comm, common_callchain, {\n%s    })\n",
		handler, parameters->str, fields->str);
}

bool python_write_starter(const GPtrArray *events, const char *path, GError **error)
{
	FILE *file = fopen(path, "wxe");
	if (!file) {
		error_set_errno(error, errno, "cannot make %s", path);
		return error_is(*error, ERROR_EXISTS) &&
		       error_hint(error, "It may hold your work. Rename or remove it first.");
	}
	fputs(opening, file);
	for (guint i = 0; i < events->len; i++) {
		const struct recorded_event *event = events->pdata[i];
		if (event->tracepoint)
			write_handler(event->tracepoint, file);
	}
	fputs(closing, file);
	if (!(ferror(file) | fclose(file)))
		return true;
	error_set_errno(error, errno, "cannot write %s", path);
	remove(path);
	return false;
}
