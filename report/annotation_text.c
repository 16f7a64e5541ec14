#include <inttypes.h>

#include "base/text.h"
#include "report/annotation.h"

static void print_weight(const struct annotation *function, struct weight weight, GString *out)
{
	if (weight.samples)
		g_string_append_printf(out, "%7.2f%% %9" PRIu64 "  ",
				       percent_of(weight.period, function->weight.period),
				       weight.samples);
	else
		g_string_append_printf(out, "%20s", "");
}

static void print_line(const struct annotation *function, const struct annotated_line *line,
		       GString *out)
{
	const char *path = line->position.path;
	const char *slash = strrchr(path, '/');
	if (slash && !function->function->binary->set->options->full_paths)
		path = slash + 1;
	text_append_printable(out, path, strlen(path));
	g_string_append_printf(out, ":%u%s%s\n", line->position.line, line->text ? "  " : "",
			       line->text ? line->text : "");
}

static void print_instruction(const struct annotation *function,
			      const struct annotated_instruction *entry, GString *out)
{
	const struct instruction *decoded = &entry->decoded;
	print_weight(function, entry->weight, out);
	g_string_append_printf(out, "  %" PRIx64 ":  %-*s%s%s", decoded->address,
			       *decoded->operands ? 6 : 0, decoded->mnemonic,
			       *decoded->operands ? " " : "", decoded->operands);
	if (entry->note)
		g_string_append_printf(out, " <%s>", entry->note);
	g_string_append_c(out, '\n');
}

void annotation_print(const struct annotation *function, bool with_source, GString *out)
{
	g_string_append_printf(out, "%s in %s: %" PRIu64 " sample%s, %.2f%% of %s\n",
			       function->function->name, function->function->binary->name,
			       function->weight.samples, text_plural(function->weight.samples),
			       percent_of(function->weight.period, function->event_period),
			       function->event->name);
	for (guint i = 0; with_source && i < function->lines->len; i++) {
		const struct annotated_line *line = function->lines->pdata[i];
		if (!line->weight.samples)
			break;
		g_string_append(out, i ? "" : "\n Percent      Hits  Line\n");
		print_weight(function, line->weight, out);
		print_line(function, line, out);
	}
	g_string_append(out, "\n Percent      Hits  Instruction\n");
	const struct annotated_line *last = NULL;
	for (guint i = 0; i < function->instructions->len; i++) {
		const struct annotated_instruction *entry =
			&g_array_index(function->instructions, struct annotated_instruction, i);
		if (with_source && entry->line && entry->line != last) {
			print_weight(function, (struct weight){ 0 }, out);
			print_line(function, entry->line, out);
		}
		last = entry->line;
		print_instruction(function, entry, out);
	}
	g_string_append_c(out, '\n');
}
