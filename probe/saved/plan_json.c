#include "probe/saved/plan_json.h"

#include "base/error.h"
#include "probe/tables/role.h"
#include "value/expr_json.h"

enum {
	MAX_CHAINS = 1 << 20,
	WORD_BITS = 64,
};

enum member_kind {
	MEMBER_BOOL,
	MEMBER_UNSIGNED,
	MEMBER_WORD,
	MEMBER_TEXT,
	MEMBER_EXPR,
	MEMBER_CHOICE,
};

/* How one member of a struct is stored. One that is 0 or NULL is left out. */
struct member {
	const char *key;
	size_t offset;
	enum member_kind kind;
	unsigned most; /* Of an unsigned; or how many `names` there are. */
	const char *const *names;
};

#define CHOICE(names) MEMBER_CHOICE, G_N_ELEMENTS(names), names

static const char *const role_names[] = {
	[ROLE_ENTRY] = "entry",		[ROLE_INSIDE] = "inside",
	[ROLE_RETURN] = "return",	[ROLE_RETURN_INSTRUCTION] = "return_instruction",
	[ROLE_TAIL_CALL] = "tail_call", [ROLE_PAIRED_ENTRY] = "paired_entry",
};
static const char *const step_names[] = {
	[CALL_BEGIN] = "begin",	    [CALL_JUMP] = "jump", [CALL_ARRIVE] = "arrive",
	[CALL_JUMP_ON] = "jump_on", [CALL_END] = "end",	  [CALL_ENTER] = "enter",
};
static const char *const space_names[] = { [SPACE_USER] = "user", [SPACE_KERNEL] = "kernel" };
static const char *const end_names[] = {
	[TEXT_COUNTED] = "counted",
	[TEXT_COUNTED_TO_NUL] = "counted_to_nul",
	[TEXT_OF_PATH] = "path",
	[TEXT_OF_DENTRY] = "dentry",
};

#define AT(name) offsetof(struct plan_site, name)
static const struct member site_members[] = {
	{ "role", AT(role), CHOICE(role_names) },
	{ "address", AT(address), MEMBER_WORD },
	{ "function_address", AT(function_address), MEMBER_WORD },
	{ "frame", AT(frame), MEMBER_EXPR },
	{ "stack_shift", AT(stack_shift), MEMBER_UNSIGNED, WORD_BITS / CHAR_BIT },
	{ "copy", AT(copy), MEMBER_UNSIGNED, UINT16_MAX },
	{ "step", AT(step), CHOICE(step_names) },
	{ "chain", AT(chain), MEMBER_UNSIGNED, MAX_CHAINS },
	{ "test", AT(condition.test), MEMBER_UNSIGNED, UINT32_MAX },
	{ "repeat", AT(condition.repeat), MEMBER_UNSIGNED, UINT16_MAX },
	{ "shared", AT(is_shared), MEMBER_BOOL },
	{ "at_call", AT(is_at_call), MEMBER_BOOL },
	{ "callee", AT(callee), MEMBER_TEXT },
	{ "function", AT(function), MEMBER_TEXT },
	{ "symbol", AT(symbol), MEMBER_TEXT },
	{ "symbol_offset", AT(symbol_offset), MEMBER_WORD },
	{ "file", AT(path), MEMBER_TEXT },
	{ "line", AT(line), MEMBER_UNSIGNED, UINT32_MAX },
	{ 0 },
};
#undef AT

#define AT(name) offsetof(struct plan_field, name)
static const struct member field_members[] = {
	{ "type_name", AT(type_name), MEMBER_TEXT },
	{ "result", AT(is_result), MEMBER_BOOL },
	{ "pointer", AT(is_pointer), MEMBER_BOOL },
	{ "member", AT(is_member), MEMBER_BOOL },
	{ "argument", AT(argument), MEMBER_UNSIGNED, 2 * SPEC_MOST_ARGUMENTS },
	{ "value", AT(value), MEMBER_EXPR },
	{ "space", AT(space), CHOICE(space_names) },
	{ "text_end", AT(text_end), CHOICE(end_names) },
	{ "length", AT(length), MEMBER_EXPR },
	{ "max_bytes", AT(max_bytes), MEMBER_UNSIGNED, MAX_TEXT_BYTES },
	{ "fills_array", AT(fills_array), MEMBER_BOOL },
	{ "base", AT(is_base), MEMBER_BOOL },
	{ "stored_bits", AT(storage.bits), MEMBER_UNSIGNED, UINT32_MAX },
	{ "fetch", AT(fetch), MEMBER_TEXT },
	{ 0 },
};
#undef AT

static const struct member call_members[] = {
	{ "caller", offsetof(struct inlined_call, caller), MEMBER_TEXT },
	{ "file", offsetof(struct inlined_call, path), MEMBER_TEXT },
	{ "line", offsetof(struct inlined_call, line), MEMBER_UNSIGNED, UINT32_MAX },
	{ 0 },
};

/* The nodes of one site, as expr_to_json() takes them. */
struct node_list {
	json_object *list;
	GHashTable *known;
};

static json_object *write_member(const struct member *stored, const void *at,
				 const struct node_list *nodes)
{
	switch (stored->kind) {
	case MEMBER_BOOL:
		return *(const bool *)at ? json_object_new_boolean(true) : NULL;
	case MEMBER_UNSIGNED:
		return *(const unsigned *)at ? json_object_new_int64(*(const unsigned *)at) : NULL;
	case MEMBER_WORD:
		return *(const int64_t *)at ? json_object_new_int64(*(const int64_t *)at) : NULL;
	case MEMBER_TEXT:
		return json_text(*(char *const *)at);
	case MEMBER_EXPR:
		return *(const expr *const *)at
			       ? json_object_new_int64(expr_to_json(*(const expr *const *)at,
								    nodes->list, nodes->known))
			       : NULL;
	default:
		return json_text(stored->names[*(const unsigned *)at]);
	}
}

static void write_members(json_object *object, const struct member *stored, const void *whole,
			  const struct node_list *nodes)
{
	for (; stored->key; stored++) {
		json_object *value =
			write_member(stored, (const char *)whole + stored->offset, nodes);
		if (value)
			json_object_object_add(object, stored->key, value);
	}
}

static void write_field(json_object *object, const struct plan_field *read,
			const struct node_list *nodes)
{
	field_write_json(object, &read->field);
	write_members(object, field_members, read, nodes);
	g_autofree char *type = fetch_type_format(&read->fetch_type);
	if (type && !fetch_type_lacks_size(&read->fetch_type))
		json_set_text(object, "fetch_type", type);
	if (read->field.whole && !read->field.part)
		json_set_number(object, "signature", read->field.whole->signature);
}

static void write_places(json_object *object, const struct plan_site *site)
{
	g_autofree char *definition = probe_def_format(site->def);
	json_set_text(object, "definition", definition);
	if (site->def->may_lack_copies)
		json_set_bool(object, "may_lack_copies", true);
	if (!site->entry)
		return;
	probe_def named = *site->entry;
	named.group = site->def->group;
	named.event = site->def->event;
	g_autofree char *entry = probe_def_format(&named);
	json_set_text(object, "entry", entry);
}

static void write_site(json_object *object, const struct plan_site *site)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	struct node_list nodes = { json_object_new_array(), known };
	write_places(object, site);
	write_members(object, site_members, site, &nodes);
	json_set_number(object, "relative_line", site->relative_line);
	if (site->condition.reg)
		json_set_text(object, "tested_register", site->condition.reg);
	json_object *calls = json_set_array(object, "inlined");
	for (guint i = 0; i < site->inlined->len; i++)
		write_members(json_append_object(calls), call_members,
			      &g_array_index(site->inlined, struct inlined_call, i), &nodes);
	json_object *fields = json_set_array(object, "fields");
	for (guint i = 0; i < site->fields->len; i++)
		write_field(json_append_object(fields), plan_site_field(site, i), &nodes);
	json_object *omitted = json_set_array(object, "unavailable");
	for (guint i = 0; i < site->omissions->len; i++) {
		const char *name = g_array_index(site->omissions, struct omission, i).expression;
		if (name)
			json_object_array_add(omitted, json_text(name));
	}
	json_object_object_add(object, "nodes", nodes.list);
	/* One line for each site, however the document is laid out. */
	json_object_set_serializer(
		object, json_object_userdata_to_json_string,
		g_strdup(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE)),
		json_object_free_userdata);
}

json_object *plan_to_json(const probe_plan *plan, const struct arch *arch)
{
	json_object *object = json_object_new_object();
	json_set_text(object, "arch", arch->name);
	json_object *sites = json_set_array(object, "sites");
	for (guint i = 0; i < plan->sites->len; i++)
		write_site(json_append_object(sites), plan->sites->pdata[i]);
	g_autofree char *enabler = plan->enabler ? probe_def_format(plan->enabler) : NULL;
	if (enabler)
		json_set_text(object, "enabler", enabler);
	g_autoptr(GPtrArray) warnings = probe_plan_warnings(plan);
	json_object *sentences = json_set_array(object, "warnings");
	for (guint i = 0; i < warnings->len; i++)
		json_object_array_add(sentences, json_text(warnings->pdata[i]));
	return object;
}

static bool read_member(const struct member *stored, json_object *value, void *at,
			const GPtrArray *trees)
{
	static const enum json_type types[] = {
		[MEMBER_BOOL] = json_type_boolean, [MEMBER_UNSIGNED] = json_type_int,
		[MEMBER_WORD] = json_type_int,	   [MEMBER_TEXT] = json_type_string,
		[MEMBER_EXPR] = json_type_int,	   [MEMBER_CHOICE] = json_type_string,
	};
	if (!json_object_is_type(value, types[stored->kind]))
		return false;
	uint64_t number = (uint64_t)json_object_get_int64(value);
	switch (stored->kind) {
	case MEMBER_BOOL:
		*(bool *)at = number;
		return true;
	case MEMBER_UNSIGNED:
		*(unsigned *)at = (unsigned)number;
		return number <= stored->most;
	case MEMBER_WORD:
		*(uint64_t *)at = number;
		return true;
	case MEMBER_TEXT:
		*(char **)at = g_strdup(json_object_get_string(value));
		return true;
	case MEMBER_EXPR:
		*(const expr **)at = number < trees->len ? trees->pdata[number] : NULL;
		return number < trees->len;
	default:
		*(int *)at =
			json_find_name(json_object_get_string(value), stored->names, stored->most);
		return *(int *)at >= 0;
	}
}

static bool refuse(const char *key, GError **error)
{
	return error_set(error, ERROR_BAD_DATA, "a site of its plan has a malformed \"%s\"", key);
}

static bool read_members(json_object *object, const struct member *stored, void *whole,
			 const GPtrArray *trees, GError **error)
{
	for (; stored->key; stored++) {
		json_object *value = json_object_object_get(object, stored->key);
		if (value && !read_member(stored, value, (char *)whole + stored->offset, trees))
			return refuse(stored->key, error);
	}
	return true;
}

static bool is_sound_field(const struct plan_field *read, const struct plan_site *site)
{
	bool is_text = read->field.type.kind == VALUE_TEXT;
	unsigned element_bytes = read->storage.bits / CHAR_BIT;
	if (!read->value)
		return read->fetch && !read->field.whole && !read->length;
	return (is_text || (!read->length && !read->text_end)) &&
	       (!read->field.count || element_bytes - 1 < WORD_BITS / CHAR_BIT) &&
	       (site->entry || !plan_field_needs_entry(read));
}

static bool read_fields(json_object *list, struct plan_site *site, const GPtrArray *trees,
			GError **error)
{
	g_autoptr(schema) typed = schema_new(SCHEMA_POINT);
	if (!schema_read_fields(list, typed))
		return refuse("fields", error);
	g_array_set_size(site->fields, typed->fields->len);
	for (guint i = 0; i < typed->fields->len; i++) {
		json_object *object = json_object_array_get_idx(list, i);
		struct plan_field *read = plan_site_field(site, i);
		const char *type = json_get_text(object, "fetch_type");
		read->field = field_copy(schema_field(typed, i));
		if (read->field.whole && !read->field.part)
			read->field.whole->signature = (guint)json_get_number(object, "signature");
		if (!read_members(object, field_members, read, trees, error))
			return false;
		if (type && !fetch_type_parse(type, &read->fetch_type, NULL))
			return refuse("fetch_type", error);
		/* The parts of a whole value stay together only if their argument is the same. */
		if (!is_sound_field(read, site) || (i && read->argument < read[-1].argument) ||
		    (read->field.part && read->argument != read[-1].argument))
			return refuse("fields", error);
	}
	return true;
}

/* Whether @node can mean something at @site. Each node of a tree is among the site's nodes. */
static bool suits(const expr *node, const struct plan_site *site, const struct arch *arch)
{
	bool in_program = site->def->kind == PROBE_USER;
	switch (node->op) {
	case EXPR_REGISTER:
	case EXPR_ENTRY_REGISTER:
		return node->number <= UINT_MAX && arch_register_name(arch, (unsigned)node->number);
	case EXPR_LINK_ADDRESS:
		return in_program && site->def->is_return;
	case EXPR_SYMBOL:
		return !in_program || g_str_equal(node->name, ERRNO_SYMBOL);
	case EXPR_PER_CPU:
		return !in_program;
	default:
		return true;
	}
}

static probe_def *read_place(json_object *object, const char *key)
{
	const char *line = json_get_text(object, key);
	g_autoptr(probe_def) def = line ? probe_def_parse(line, NULL) : NULL;
	return def && !def->arguments->len ? g_steal_pointer(&def) : NULL;
}

static bool read_places(json_object *object, struct plan_site *site, GError **error)
{
	site->def = read_place(object, "definition");
	if (!site->def)
		return refuse("definition", error);
	site->def->may_lack_copies = json_get_number(object, "may_lack_copies");
	site->entry = read_place(object, "entry");
	site->can_save_entry = site->entry;
	return site->entry ? !site->entry->is_return || refuse("entry", error)
			   : !json_get_text(object, "entry") || refuse("entry", error);
}

static bool read_site(json_object *object, struct plan_site *site, const struct arch *arch,
		      GError **error)
{
	g_autoptr(GPtrArray) trees = exprs_from_json(json_object_object_get(object, "nodes"));
	if (!read_places(object, site, error))
		return false;
	for (guint i = 0; trees && i < trees->len; i++)
		if (!suits(trees->pdata[i], site, arch))
			return refuse("nodes", error);
	if (!trees)
		return refuse("nodes", error);
	if (!read_members(object, site_members, site, trees, error))
		return false;
	if (site->def->is_return != (site->role == ROLE_RETURN))
		return refuse("role", error);
	if (site->frame && (expr_needs_entry(site->frame) || expr_has(site->frame, EXPR_SYMBOL)))
		return refuse("frame", error);
	unsigned reg;
	const char *tested = json_get_text(object, "tested_register");
	if (tested && !arch_find_register(arch, tested, &reg))
		return refuse("tested_register", error);
	site->condition.reg = g_intern_string(tested);
	site->relative_line = (int)json_get_number(object, "relative_line");

	json_object *calls = json_object_object_get(object, "inlined");
	g_array_set_size(site->inlined, json_length(calls));
	for (guint i = 0; i < site->inlined->len; i++)
		if (!read_members(json_object_array_get_idx(calls, i), call_members,
				  &g_array_index(site->inlined, struct inlined_call, i), trees,
				  error))
			return false;
	json_object *omitted = json_object_object_get(object, "unavailable");
	for (size_t i = 0; i < json_length(omitted); i++)
		plan_site_omit(site, json_object_get_string(json_object_array_get_idx(omitted, i)),
			       FAILURE_NONE, NULL);
	return read_fields(json_object_object_get(object, "fields"), site, trees, error);
}

probe_plan *plan_from_json(json_object *object, const struct arch **arch, GError **error)
{
	json_object *sites = json_object_object_get(object, "sites");
	*arch = arch_of_name(json_get_text(object, "arch"));
	if (!*arch || !json_length(sites)) {
		error_set(error, ERROR_BAD_DATA, "its plan lacks \"sites\" or a known \"arch\"");
		return NULL;
	}
	g_autoptr(probe_plan) plan = probe_plan_new_empty();
	for (size_t i = 0; i < json_length(sites); i++) {
		struct plan_site *site = plan_site_new(NULL, ROLE_ENTRY, 0);
		g_ptr_array_add(plan->sites, site);
		if (!read_site(json_object_array_get_idx(sites, i), site, *arch, error))
			return NULL;
	}
	plan->enabler = read_place(object, "enabler");
	if (plan->enabler ? plan->enabler->is_return : json_get_text(object, "enabler") != NULL) {
		refuse("enabler", error);
		return NULL;
	}
	json_object *sentences = json_object_object_get(object, "warnings");
	for (size_t i = 0; i < json_length(sentences); i++) {
		json_object *sentence = json_object_array_get_idx(sentences, i);
		if (json_object_is_type(sentence, json_type_string))
			g_ptr_array_add(plan->notes, g_strdup(json_object_get_string(sentence)));
	}
	return g_steal_pointer(&plan);
}
