/*
 * value-plans PROGRAM <SPECS
 *
 * Prints what kp trace would read for each probe, as `kp probe -D --json` does for definitions.
 * In place of a fetch, each value has its parts, and its shape if it is a whole one. A part has its
 * expr as a list: ["load", 4, ["register", 3]]. No BPF is loaded, so this needs no privilege.
 */
#include <stdio.h>

#include "bpf/bind.h"
#include "cli/probe/actions.h"
#include "probe/tables/role.h"

static const char *const op_names[] = {
	[EXPR_CONSTANT] = "constant",
	[EXPR_REGISTER] = "register",
	[EXPR_ENTRY_REGISTER] = "entry",
	[EXPR_LINK_ADDRESS] = "link",
	[EXPR_SYMBOL] = "symbol",
	[EXPR_THREAD_LOCAL] = "thread-local",
	[EXPR_ENTRY_VALUE] = "entry-value",
	[EXPR_INPUT] = "input",
	[EXPR_LOAD] = "load",
	[EXPR_EXTEND] = "extend",
	[EXPR_SWAP] = "swap",
	[EXPR_PER_CPU] = "per-cpu",
	[EXPR_AT_ENTRY] = "at-entry",
	[EXPR_SELECT] = "select",
	[EXPR_ADD] = "add",
	[EXPR_SUBTRACT] = "subtract",
	[EXPR_MULTIPLY] = "multiply",
	[EXPR_DIVIDE] = "divide",
	[EXPR_MODULO] = "modulo",
	[EXPR_AND] = "and",
	[EXPR_OR] = "or",
	[EXPR_XOR] = "xor",
	[EXPR_SHIFT_LEFT] = "left",
	[EXPR_SHIFT_RIGHT] = "right",
	[EXPR_EQUAL] = "equal",
	[EXPR_LESS] = "less",
};

static json_object *list_of(const expr *node)
{
	if (!node)
		return NULL;
	json_object *list = json_object_new_array();
	g_autofree char *name =
		g_strconcat(node->is_signed ? "signed " : "", op_names[node->op], NULL);
	json_object_array_add(list, json_text(name));
	if (!node->operands[1])
		json_object_array_add(list, json_object_new_uint64(node->number));
	for (int i = 0; i < MAX_EXPR_OPERANDS && node->operands[i]; i++)
		json_object_array_add(list, list_of(node->operands[i]));
	return list;
}

static const char *kind_of(const struct value_type *type)
{
	if (type->kind == VALUE_TEXT)
		return type->format > FORMAT_COUNTED ? "bytes" : "text";
	return type->kind == VALUE_HEX || type->kind == VALUE_SYMBOL ? "address" : "number";
}

static void add_part(json_object *parts, const struct plan_field *read, unsigned index)
{
	const struct field *field = &read->field;
	g_autofree char *element = g_strdup_printf("%s[%u]", field->expression, index);
	json_object *entry = json_append_object(parts);
	json_set_text(entry, "expression", field->count ? element : field->expression);
	json_object_object_add(entry, "expr", list_of(plan_field_element(read, index)));
	json_set_text(entry, "kind", field->count ? "number" : kind_of(&field->type));
	json_set_number(entry, "bits", field->type.bits);
	json_set_bool(entry, "signed", field->type.is_signed);
	if (field->type.kind != VALUE_TEXT)
		return;
	json_object_object_add(entry, "length", list_of(read->length));
	json_set_number(entry, "max_bytes", read->max_bytes ? read->max_bytes : MAX_TEXT_BYTES);
	json_set_bool(entry, "fills_array", read->fills_array);
}

/* The value that starts at the field @first. Returns how many fields it has. */
static guint add_value(json_object *values, const struct plan_site *site, guint first)
{
	const struct field *field = &plan_site_field(site, first)->field;
	guint count = field->whole ? shape_part_count(field->whole) : 1;
	json_object *value = json_append_object(values);
	json_set_text(value, "expression", field->expression);
	json_set_number(value, "count", field->count);
	json_object_object_add(value, "shape", field->whole ? shape_to_json(field->whole) : NULL);
	json_object *parts = json_set_array(value, "parts");
	bool needs_entry = false;
	for (guint i = first; i < first + count; i++) {
		const struct plan_field *read = plan_site_field(site, i);
		needs_entry |= plan_field_needs_entry(read);
		for (unsigned k = 0; k < field_elements(&read->field); k++)
			add_part(parts, read, k);
	}
	json_set_bool(value, "needs_entry", needs_entry);
	return count;
}

static void add_site(json_object *sites, const struct plan_site *site)
{
	json_object *object = json_append_object(sites);
	json_set_place(object, site);
	json_set_text(object, "role", site->role == ROLE_ENTRY ? "entry" : "inside");
	json_set_address(object, "entry", site->function_address);
	json_object_object_add(object, "frame", list_of(site->frame));
	json_object *values = json_set_array(object, "arguments");
	for (guint i = 0; i < site->fields->len;)
		i += add_value(values, site, i);
	json_object *omitted = json_set_array(object, "omitted");
	for (guint i = 0; i < site->omissions->len; i++) {
		const struct omission *omission =
			&g_array_index(site->omissions, struct omission, i);
		json_object *entry = json_append_object(omitted);
		json_set_text(entry, "expression", omission->expression);
		json_set_text(entry, "code", failure_code_name(omission->code));
	}
}

static void print_plan(target *opened, const char *text)
{
	static const struct plan_options options = { .most_sites = G_MAXINT,
						     .conditions = true,
						     .follows = true,
						     .backend = &bpf_backend,
						     .entries = true };
	g_autoptr(GError) error = NULL;
	g_autoptr(probe_spec) spec = probe_spec_parse(text, &error);
	g_autoptr(probe_plan) plan = spec ? probe_plan_new(opened, spec, &options, &error) : NULL;
	g_autoptr(json_object) answer = json_object_new_object();
	json_set_text(answer, "spec", text);
	json_set_text(answer, "error", error ? error->message : NULL);
	json_object *sites = json_set_array(answer, "sites");
	for (guint i = 0; plan && i < plan->sites->len; i++) {
		const struct plan_site *site = plan->sites->pdata[i];
		if (!call_step_is_silent(site->step))
			add_site(sites, site);
	}
	json_print_line(answer);
}

int main(int count, char **words)
{
	g_autoptr(GError) error = NULL;
	struct search search = { 0 };
	g_autoptr(target) opened =
		count > 1 ? target_open(IMAGE_PROGRAM, words[1], &search, &error) : NULL;
	if (!opened) {
		fprintf(stderr, "value-plans: %s\n", error ? error->message : "name a program");
		return 1;
	}
	g_autofree char *line = NULL;
	size_t room = 0;
	while (getline(&line, &room, stdin) > 0)
		print_plan(opened, g_strchomp(line));
	return 0;
}
