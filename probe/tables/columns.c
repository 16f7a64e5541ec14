#include "probe/tables/columns.h"

#include "base/error.h"

static const struct builtin {
	const char *name;
	struct value_type type;
	enum expr_input input;
	enum slot_kind kind;
} builtins[] = {
	{ NAME_DURATION, { VALUE_INTEGER, 64 }, INPUT_DURATION },
	{ NAME_COMM, { VALUE_TEXT }, INPUT_COMM, SLOT_STRING },
	{ NAME_CPU, { VALUE_INTEGER, 32, true }, INPUT_CPU },
	{ NAME_PID, { VALUE_INTEGER, 32, true }, INPUT_PID },
	{ NAME_TID, { VALUE_INTEGER, 32, true }, INPUT_TID },
	{ NAME_COMMON_PID, { VALUE_INTEGER, 32, true }, INPUT_TID },
	{ NAME_STACK, { VALUE_STACK, 64 }, INPUT_CPU, SLOT_STACK },
	{ NAME_USER_STACK, { VALUE_STACK, 64 }, INPUT_CPU, SLOT_USER_STACK },
};

struct chooser {
	struct hit_table *table;
	const struct column_choice *choice;
};

static const struct builtin *find_builtin(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++)
		if (g_str_equal(builtins[i].name, name))
			return &builtins[i];
	return NULL;
}

bool column_is_builtin(const char *name)
{
	return find_builtin(name) != NULL;
}

static bool has_role(const struct hit_table *table, enum hit_role role)
{
	for (guint i = 0; i < table->sites->len; i++)
		if (((const struct hit_site *)table->sites->pdata[i])->role == role)
			return true;
	return false;
}

void hit_table_list_names(const struct hit_table *table, GPtrArray *names)
{
	for (guint i = 0; i < table->sites->len; i++) {
		const struct plan_site *planned =
			((struct hit_site *)table->sites->pdata[i])->planned;
		for (guint k = 0; k < planned->fields->len; k++) {
			const struct field *known = &plan_site_field(planned, k)->field;
			if (!known->whole ||
			    shape_part_use(known->whole, known->part) != PART_HIDDEN)
				g_ptr_array_add(names, known->name);
		}
	}
	for (size_t i = !has_role(table, HIT_BEGIN); builtins[i].kind < SLOT_STACK; i++)
		g_ptr_array_add(names, (char *)builtins[i].name);
}

/* Takes @added. Returns its index. */
static int add_column(struct hit_table *table, struct field added, struct column column)
{
	column.slot = table->slot_count;
	added.at_entry = table->is_paired && !column.at_end;
	table->slot_count += field_elements(&added);
	g_array_append_val(table->fields, added);
	g_array_append_val(table->columns, column);
	return (int)table->fields->len - 1;
}

/* A probe that exists already is shown as perf shows it, with no names for errors. */
static struct value_type borrow_type(const struct chooser *chooser, const struct hit_site *site,
				     const struct plan_field *read)
{
	struct value_type type = read->field.type;
	const char *member = read->field.whole ? strrchr(read->field.name, '.') : NULL;
	if (type.kind <= VALUE_HEX && !type.format && !read->is_base &&
	    (site->spec || chooser->choice->names))
		type.errno_rule = errno_rule_of(
			(struct errno_clues){ .name = member ? member + 1 : read->field.name,
					      .type_name = read->type_name,
					      .is_result = read->is_result,
					      .is_pointer = read->is_pointer,
					      .in_program = hit_site_is_user(site),
					      .all_results = chooser->choice->all_results });
	return type;
}

static int add_argument(const struct chooser *chooser, const struct hit_site *site,
			const struct plan_field *read, const char *name)
{
	struct field borrowed = read->field;
	borrowed.name = (char *)name;
	borrowed.type = borrow_type(chooser, site, read);
	return add_column(chooser->table, field_copy(&borrowed),
			  (struct column){ .at_end = site->role == HIT_END });
}

static bool is_same_field(const struct chooser *chooser, guint index, const struct hit_site *site,
			  const struct plan_field *read)
{
	const struct field *known = hit_table_field(chooser->table, index);
	const struct column *column = hit_table_column(chooser->table, index);
	if (column->input || column->at_end != (site->role == HIT_END) ||
	    !g_str_equal(known->name, read->field.name) || known->count != read->field.count ||
	    known->part != read->field.part || !shape_equal(known->whole, read->field.whole))
		return false;
	struct value_type type = borrow_type(chooser, site, read);
	return value_type_equal(&known->type, &type);
}

static void add_new_arguments(const struct chooser *chooser, const struct hit_site *site,
			      unsigned argument)
{
	for (guint i = 0; i < site->planned->fields->len; i++) {
		const struct plan_field *read = plan_site_field(site->planned, i);
		bool is_new = read->argument == argument;
		for (guint k = 0; is_new && k < chooser->table->fields->len; k++)
			is_new = !is_same_field(chooser, k, site, read);
		if (is_new)
			add_argument(chooser, site, read, read->field.name);
	}
}

/* In the order in which they were typed, but those of an entry before those of its return. */
static void add_all_arguments(const struct chooser *chooser)
{
	const GPtrArray *sites = chooser->table->sites;
	unsigned count = 0;
	for (guint i = 0; i < sites->len; i++) {
		const struct plan_site *planned =
			((const struct hit_site *)sites->pdata[i])->planned;
		if (planned->fields->len)
			count = MAX(count,
				    plan_site_field(planned, planned->fields->len - 1)->argument +
					    1);
	}
	for (int at_end = 0; at_end <= 1; at_end++)
		for (unsigned argument = 0; argument < count; argument++)
			for (guint i = 0; i < sites->len; i++)
				if ((((const struct hit_site *)sites->pdata[i])->role == HIT_END) ==
				    at_end)
					add_new_arguments(chooser, sites->pdata[i], argument);
}

/* As in the kernel's filters, an argument hides what every hit has under the same name. */
static int add_named(const struct chooser *chooser, const char *name)
{
	struct hit_table *table = chooser->table;
	for (int at_end = 0; at_end <= 1; at_end++) {
		for (guint i = 0; i < table->sites->len; i++) {
			const struct hit_site *site = table->sites->pdata[i];
			const struct plan_field *read = hit_site_find_field(site, name);
			if (read && (site->role == HIT_END) == at_end)
				return add_argument(chooser, site, read, name);
		}
	}
	const struct builtin *common = find_builtin(name);
	if (!common || (common->input == INPUT_DURATION && !table->is_paired))
		return -1;
	bool at_end = table->is_paired &&
		      (common->input == INPUT_DURATION || !chooser->choice->describes_beginning);
	return add_column(table, (struct field){ .name = g_strdup(name), .type = common->type },
			  (struct column){ .at_end = at_end,
					   .input = expr_leaf(EXPR_INPUT, common->input),
					   .kind = common->kind });
}

static int find_or_add(const struct chooser *chooser, const char *name)
{
	for (guint i = 0; i < chooser->table->fields->len; i++) {
		const struct field *known = hit_table_field(chooser->table, i);
		if (g_str_equal(known->name, name) ||
		    (!chooser->choice->names && !g_strcmp0(known->expression, name)))
			return (int)i;
	}
	return add_named(chooser, name);
}

static void add_chosen(const struct chooser *chooser)
{
	const GPtrArray *names = chooser->choice->names;
	if (!names)
		add_all_arguments(chooser);
	for (guint i = 0; names && i < names->len; i++)
		if (add_named(chooser, names->pdata[i]) < 0)
			add_column(chooser->table,
				   (struct field){ .name = g_strdup(names->pdata[i]) },
				   (struct column){ 0 });
	chooser->table->chosen_count = chooser->table->fields->len;
}

static void add_filtered(const struct chooser *chooser)
{
	g_autoptr(GPtrArray) tests = predicate_list_tests(chooser->choice->filter);
	for (guint i = 0; i < tests->len; i++)
		find_or_add(chooser, ((const predicate *)tests->pdata[i])->name);
	const GPtrArray *arguments = chooser->choice->user_arguments;
	for (guint i = 0; arguments && i < arguments->len; i++) {
		int index = find_or_add(chooser, arguments->pdata[i]);
		g_array_append_val(chooser->table->user_fields, index);
	}
}

/* The code for a part is far shorter if the parts that it is computed from have slots. */
static void add_bases(const struct chooser *chooser)
{
	const struct hit_table *table = chooser->table;
	for (guint i = 0, count = table->fields->len; i < count; i++) {
		const struct plan_field *read = NULL;
		for (guint k = 0;
		     !read && hit_table_field(table, i)->whole && k < table->sites->len; k++)
			read = hit_site_find_field(table->sites->pdata[k],
						   hit_table_field(table, i)->name);
		for (unsigned k = 0; read && k < shape_part_count(read->field.whole); k++) {
			const struct plan_field *other = read - read->field.part + k;
			if (other->is_base && other->value->size < read->value->size)
				find_or_add(chooser, other->field.name);
		}
	}
}

/* "req" stands for "req.id" too, and "*req" for "(*req).id". */
static bool omits(const struct plan_site *planned, const char *expression)
{
	for (guint i = 0; expression && i < planned->omissions->len; i++) {
		const char *left = g_array_index(planned->omissions, struct omission, i).expression;
		const char *start = expression + (left && *expression == '(' && *left != '(');
		if (left && g_str_has_prefix(start, left) && strchr(".[)", start[strlen(left)]))
			return true;
	}
	return false;
}

/* What an entry cannot read is noted at the returns of its function. */
static enum datum_state state_of_lacking(const struct hit_site *site, const struct field *lacking)
{
	const GPtrArray *sites = site->table->sites;
	for (guint i = 0; site->role == HIT_BEGIN && i < sites->len; i++) {
		const struct plan_site *other = ((const struct hit_site *)sites->pdata[i])->planned;
		if (other->function_address == site->planned->function_address &&
		    omits(other, lacking->expression))
			return DATUM_UNAVAILABLE;
	}
	return omits(site->planned, lacking->expression) ? DATUM_UNAVAILABLE : DATUM_ABSENT;
}

static const struct plan_field *find_source(const struct chooser *chooser, guint index,
					    const struct hit_site *site)
{
	if (chooser->choice->names)
		return hit_site_find_field(site, hit_table_field(chooser->table, index)->name);
	for (guint i = 0; i < site->planned->fields->len; i++)
		if (is_same_field(chooser, index, site, plan_site_field(site->planned, i)))
			return plan_site_field(site->planned, i);
	return NULL;
}

static enum slot_kind kind_of(const struct hit_site *site, const struct plan_field *read)
{
	if (read->field.type.kind != VALUE_TEXT)
		return SLOT_NUMBER;
	if (read->text_end >= TEXT_OF_PATH)
		return read->text_end == TEXT_OF_PATH ? SLOT_PATH : SLOT_DENTRY;
	bool is_comm = read->value == expr_leaf(EXPR_INPUT, INPUT_COMM);
	bool is_user = read->space == SPACE_USER || hit_site_is_user(site);
	if (read->length)
		return is_user ? SLOT_USER_BYTES : SLOT_BYTES;
	return is_user && !is_comm ? SLOT_USER_STRING : SLOT_STRING;
}

static bool add_reads(const struct chooser *chooser, guint index, const struct hit_site *site,
		      GError **error)
{
	const struct field *wanted = hit_table_field(chooser->table, index);
	const struct column *column = hit_table_column(chooser->table, index);
	const struct plan_field *source = column->input ? NULL : find_source(chooser, index, site);
	if (source && (source->field.type.kind == VALUE_TEXT) != (wanted->type.kind == VALUE_TEXT))
		return error_set(error, ERROR_USAGE,
				 "'%s' is a string at one site and a number at another",
				 wanted->name);
	for (unsigned i = 0; i < field_elements(wanted); i++) {
		struct slot_read read = { .slot = column->slot + i,
					  .kind = column->kind,
					  .value = column->input,
					  .source = source,
					  .limit = MAX_TEXT_BYTES | TEXT_MAY_GO_ON };
		if (source && source->value == expr_nothing()) {
			read.state = DATUM_UNAVAILABLE;
		} else if (source) {
			read.kind = kind_of(site, source);
			read.value = plan_field_element(source, i);
			read.length = source->length;
			if (source->max_bytes)
				read.limit = source->max_bytes |
					     (source->fills_array ? 0 : TEXT_MAY_GO_ON);
		} else if (!column->input) {
			read.state = state_of_lacking(site, wanted);
		}
		/* A tail call is not the end of its call. */
		if (read.value == expr_leaf(EXPR_INPUT, INPUT_DURATION) &&
		    site->planned->role == ROLE_TAIL_CALL)
			read = (struct slot_read){ .slot = read.slot, .state = DATUM_ABSENT };
		g_array_append_val(site->reads, read);
	}
	return true;
}

static bool check_size(const struct chooser *chooser, GError **error)
{
	const struct hit_table *table = chooser->table;
	for (guint i = 0; chooser->choice->names && i < table->fields->len; i++) {
		if (!hit_table_field(table, i)->count)
			continue;
		error_set(error, ERROR_USAGE, "'%s' is an array, so it is no single value",
			  hit_table_field(table, i)->name);
		return error_hint(error, "Name one element in the probe, or add :string.");
	}
	if (table->slot_count <= MAX_TABLE_SLOTS)
		return true;
	error_set(error, ERROR_LIMIT, "%s reads %u values, and a hit holds at most %d", table->name,
		  table->slot_count, MAX_TABLE_SLOTS);
	return error_hint(
		error,
		"Each element and member counts. Name fewer arguments, or lower --max-depth.");
}

bool hit_table_choose_columns(struct hit_table *table, const struct column_choice *choice,
			      GError **error)
{
	struct chooser chooser = { table, choice };
	table->is_paired = has_role(table, HIT_END);
	add_chosen(&chooser);
	add_filtered(&chooser);
	if (choice->names)
		add_bases(&chooser);
	table->filter =
		choice->filter ? predicate_bind_among_many(choice->filter, table->fields) : NULL;
	if (!check_size(&chooser, error))
		return false;
	for (guint i = 0; i < table->sites->len; i++) {
		const struct hit_site *site = table->sites->pdata[i];
		for (guint k = 0; site->role <= HIT_END && k < table->fields->len; k++)
			if (hit_table_column(table, k)->at_end == (site->role == HIT_END) &&
			    !add_reads(&chooser, k, site, error))
				return false;
	}
	return true;
}
