#include "cli/why/print.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/errno_name.h"
#include "base/text.h"

enum {
	INDENT = 2,
	MAX_PRINTED_CANDIDATES = 10,
};

/* A program's negative numbers need not be errnos. */
static const char *name_error(const inquiry *asking, const struct finding *one)
{
	return target_is_program(one->asked->opened) && !asking->options->error
		       ? NULL
		       : errno_name((unsigned)-one->result);
}

static G_GNUC_PRINTF(2, 3) void print_line(int indent, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	g_autofree char *text = text_vformat(format, args);
	va_end(args);
	printf("%*s%s\n", indent, "", text);
}

static void print_places(const struct culprit *one, const char *lead, int indent)
{
	g_autoptr(GString) text = g_string_new(lead);
	for (guint i = 0; i < one->places->len; i++) {
		const struct place *at = culprit_place(one, i);
		if (i && at->is_inlined && g_str_has_prefix(at->function, "__do_sys_"))
			continue;
		g_string_append_printf(text, "%s%s%s", i ? " < " : " ", at->function,
				       at->is_inlined ? " (inlined)" : "");
	}
	print_line(indent, "%s", text->str);
}

static void print_culprit(const struct culprit *one, const char *lead, int indent)
{
	print_places(one, lead, indent);
	/* What cannot be looked into has the line that calls it. */
	const struct place *at = culprit_place(one, !culprit_place(one, 0)->line && one->statement);
	for (guint i = 0; one->statement && one->statement[i]; i++) {
		g_autofree char *source = g_strdelimit(g_strdup(one->statement[i]), "\t", ' ');
		print_line(indent, "%s:%u:  %s%s", at->file, one->statement_line + i,
			   i ? "    " : "", source);
	}
	if (!one->statement && at->line)
		print_line(indent, "%s:%u", at->file, at->line);
	if (one->test.line)
		print_line(indent, "tested in %s, at %s:%u", one->test.function, one->test.file,
			   one->test.line);
	if (one->values.text)
		printf("%*s%s\n", indent, "", one->values.text);
}

static void print_cause(const struct cause *found)
{
	for (int indent = INDENT; found; found = found->deeper, indent += INDENT) {
		guint count = found->culprits->len;
		for (guint i = 0; i < MIN(count, MAX_PRINTED_CANDIDATES); i++)
			print_culprit(found->culprits->pdata[i],
				      found->is_certain ? "in"
				      : i		? "or in"
							: "perhaps in",
				      indent);
		if (count > MAX_PRINTED_CANDIDATES)
			print_line(indent, "or in %u more, which --json lists",
				   count - MAX_PRINTED_CANDIDATES);
		if (found->note)
			print_line(indent, "%s", found->note);
		if (found->deeper)
			print_line(indent, "because %s", found->lead);
	}
}

static void print_heading(const inquiry *asking, const struct finding *one)
{
	const char *error = name_error(asking, one);
	g_autofree char *name = text_printable(one->asked->name);
	fputs(name, stdout);
	if (one->arguments.text)
		printf("(%s)", one->arguments.text);
	if (error)
		printf(" failed with %s", error);
	else if (one->result)
		printf(" returned %" PRId64, one->result);
	else
		printf(" returned %s", one->asked->kind == RESULT_BOOLEAN ? "false" : "NULL");
	const struct session_target *watched = &asking->options->model->target;
	g_autofree char *comm = one->comm ? text_printable(one->comm) : NULL;
	if (comm && (watched->all_cpus || watched->cpus ||
		     (!watched->command && !session_target_has_tasks(watched))))
		printf(" in %s (%d)", comm, one->thread);
	if (one->count > 1)
		printf(", %" PRIu64 " times", one->count);
	putchar('\n');
}

void why_print_text(const inquiry *asking)
{
	for (guint i = 0; i < asking->found->list->len; i++) {
		const struct finding *one = asking->found->list->pdata[i];
		if (i)
			putchar('\n');
		print_heading(asking, one);
		print_cause(one->cause);
	}
}

static void set_place(json_object *object, const struct place *at)
{
	json_set_text(object, "function", at->function);
	json_set_text(object, "file", at->line ? at->file : NULL);
	json_object_object_add(object, "line", at->line ? json_object_new_int64(at->line) : NULL);
	json_set_bool(object, "inlined", at->is_inlined);
}

static void set_culprit(json_object *object, const struct culprit *one)
{
	g_autofree char *source = one->statement ? g_strjoinv("\n", one->statement) : NULL;
	set_place(object, culprit_place(one, 0));
	json_set_text(object, "source", source);
	if (one->test.line)
		set_place(json_set_object(object, "tested_in"), &one->test);
	json_object_object_add(object, "values", json_object_get(one->values.json));
	json_object *callers = json_set_array(object, "callers");
	for (guint i = 1; i < one->places->len; i++)
		set_place(json_append_object(callers), culprit_place(one, i));
}

static void set_cause(json_object *object, const struct cause *found)
{
	for (; found; found = found->deeper) {
		if (found->is_certain)
			set_culprit(json_set_object(object, "origin"), found->culprits->pdata[0]);
		else
			json_object_object_add(object, "origin", NULL);
		json_object *candidates = json_set_array(object, "candidates");
		for (guint i = 0; !found->is_certain && i < found->culprits->len; i++)
			set_culprit(json_append_object(candidates), found->culprits->pdata[i]);
		json_set_text(object, "note", found->note);
		if (found->deeper) {
			object = json_set_object(object, "because");
			json_set_text(object, "what", found->lead);
		}
	}
}

void why_print_json(const inquiry *asking)
{
	g_autoptr(json_object) document = json_object_new_object();
	json_object *failures = json_set_array(document, "failures");
	for (guint i = 0; i < asking->found->list->len; i++) {
		const struct finding *one = asking->found->list->pdata[i];
		json_object *object = json_append_object(failures);
		json_set_text(object, "call", one->asked->name);
		json_set_number(object, "result", one->result);
		json_set_text(object, "error", name_error(asking, one));
		json_set_number(object, "count", (int64_t)one->count);
		json_set_text(object, "comm", one->comm);
		json_set_number(object, "tid", one->thread);
		json_object_object_add(object, "arguments", json_object_get(one->arguments.json));
		json_set_bool(object, "complete", !cause_is_open(one->cause));
		set_cause(object, one->cause);
	}
	json_set_number(document, "unexplained", (int64_t)asking->found->unexplained);
	json_print_line(document);
}
