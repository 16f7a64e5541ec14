/* Sites and plans as JSON. */
#include "cli/probe/actions.h"

static void set_line(json_object *object, const char *path, unsigned line)
{
	json_set_text(object, "file", path);
	json_object_object_add(object, "line", line ? json_object_new_int64(line) : NULL);
}

void json_set_place(json_object *object, const struct plan_site *site)
{
	if (site->address)
		json_set_address(object, "address", site->address);
	else
		json_set_text(object, "address", NULL);
	if (site->values_at)
		json_set_address(object, "values_at", site->values_at);
	json_object_object_add(object, "view",
			       site->view == UINT32_MAX ? NULL : json_object_new_int64(site->view));
	json_set_text(object, "symbol", site->symbol);
	json_set_number(object, "offset", (int64_t)site->symbol_offset);
	json_set_text(object, "function", site->function);
	set_line(object, site->path, site->line);
	json_object *calls = json_set_array(object, "inlined");
	for (guint i = 0; i < site->inlined->len; i++) {
		const struct inlined_call *call =
			&g_array_index(site->inlined, struct inlined_call, i);
		json_object *entry = json_append_object(calls);
		json_set_text(entry, "caller", call->caller);
		set_line(entry, call->path, call->line);
	}
}

void json_set_definition(json_object *object, const struct plan_site *site)
{
	g_autofree char *definition = probe_def_format(site->def);
	json_set_text(object, "definition", definition);
	json_set_text(object, "group", site->def->group);
	json_set_text(object, "event", site->def->event);
	json_object *arguments = json_set_array(object, "arguments");
	for (guint i = 0; i < site->def->arguments->len; i++) {
		const struct fetch_argument *fetch = probe_def_argument(site->def, i);
		const struct plan_field *read =
			i < site->fields->len ? plan_site_field(site, i) : NULL;
		json_object *entry = json_append_object(arguments);
		json_set_text(entry, "name", fetch->name);
		json_set_text(entry, "expression", read ? read->field.expression : fetch->fetch);
		json_set_text(entry, "fetch", fetch->fetch);
		json_set_text(entry, "type", fetch->type);
		json_set_text(entry, "source_type", read ? read->type_name : NULL);
	}
}

static void set_reason(json_object *object, const struct omission *omission)
{
	json_set_text(object, "code", failure_code_name(omission->code));
	json_set_text(object, "reason", omission->reason);
}

static void set_formula(json_object *object, const struct formula *formula)
{
	if (!formula->fetch) {
		json_set_text(object, "formula", NULL);
		return;
	}
	json_object *entry = json_set_object(object, "formula");
	json_set_text(entry, "fetch", formula->fetch);
	json_set_text(entry, "type", formula->type);
	json_set_address(entry, "scale", formula->scale);
	json_set_address(entry, "addend", formula->addend);
	json_set_number(entry, "bits", formula->bits);
	json_set_bool(entry, "signed", formula->is_signed);
}

static void add_site(json_object *sites, const struct plan_site *site)
{
	static const char *const roles[] = {
		[ROLE_ENTRY] = "entry",		[ROLE_INSIDE] = "inside",
		[ROLE_RETURN] = "return",	[ROLE_RETURN_INSTRUCTION] = "return-instruction",
		[ROLE_TAIL_CALL] = "tail-call", [ROLE_PAIRED_ENTRY] = "paired-entry",
	};
	json_object *object = json_append_object(sites);
	if (site->def)
		json_set_definition(object, site);
	json_set_text(object, "role", roles[site->role]);
	json_set_bool(object, "shared", site->is_shared);
	json_set_place(object, site);
	if (!site->def) {
		set_reason(object, &g_array_index(site->omissions, struct omission, 0));
		return;
	}
	json_object *omitted = json_set_array(object, "omitted");
	for (guint i = 0; i < site->omissions->len; i++) {
		const struct omission *omission =
			&g_array_index(site->omissions, struct omission, i);
		json_object *entry = json_append_object(omitted);
		json_set_text(entry, "expression", omission->expression);
		set_reason(entry, omission);
		set_formula(entry, &omission->formula);
	}
}

void json_set_target(json_object *object, enum image_kind kind, const char *path,
		     const char *build_id)
{
	static const char *const kinds[] = {
		[IMAGE_KERNEL] = "kernel", [IMAGE_MODULE] = "module", [IMAGE_PROGRAM] = "program"
	};
	json_object *described = json_set_object(object, "target");
	json_set_text(described, "kind", kinds[kind]);
	json_set_text(described, "path", path);
	json_set_text(described, "build_id", build_id);
}

void json_set_plan(json_object *object, const probe_plan *plan)
{
	json_object *sites = json_set_array(object, "sites");
	for (guint i = 0; i < plan->sites->len; i++)
		add_site(sites, plan->sites->pdata[i]);
	json_object *left_out = json_set_array(object, "left_out");
	for (guint i = 0; i < plan->left_out->len; i++)
		add_site(left_out, plan->left_out->pdata[i]);
	json_object *notes = json_set_array(object, "notes");
	for (guint i = 0; i < plan->notes->len; i++)
		json_object_array_add(notes, json_text(plan->notes->pdata[i]));
}
