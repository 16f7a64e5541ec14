/*
 * typed-event SCHEMA NAME ID    prints the format that kp would record for that event.
 * typed-event SCHEMA            prints each filter on standard input as the kernel would get it.
 */
#include "perfdata/typed_event.h"

#include <stdio.h>

#include "value/predicate.h"

static void print_filters(const schema *described)
{
	g_autofree struct kernel_field *fields = g_new(struct kernel_field, described->fields->len);
	for (guint i = 0; i < described->fields->len; i++) {
		const struct field *own = schema_field(described, i);
		fields[i] = (struct kernel_field){ own->name, own->type.bits, own->type.is_signed };
	}
	g_autofree char *line = NULL;
	for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
		g_autoptr(predicate) parsed = predicate_parse(line, NULL);
		g_autoptr(predicate) bound =
			parsed ? predicate_bind(parsed, described->fields, NULL) : NULL;
		g_autofree char *text = bound ? predicate_print(bound, fields) : NULL;
		puts(text ? text : "refused");
	}
}

int main(int argc, char **argv)
{
	g_autoptr(schema) described = argc > 1 ? schema_parse(argv[1], NULL) : NULL;
	if (!described)
		return 1;
	if (argc < 4) {
		print_filters(described);
		return 0;
	}
	g_autofree char *format =
		typed_event_format(described, argv[2], g_ascii_strtoull(argv[3], NULL, 10));
	fputs(format, stdout);
	return 0;
}
