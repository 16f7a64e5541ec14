#include "bpf/sites.h"

#include "base/error.h"
#include "base/filter.h"
#include "base/glob.h"

struct compiler {
	compiled_sites *result;
	const struct site_options *options;
	struct binding *known;
	GError **error;
	bool has_stack_keys;
};

static bool assign(const struct compiler *compiler, const struct hit_site *site,
		   struct assignment wanted, GArray *list)
{
	if (!binding_apply(compiler->known, site, wanted.value, &wanted.value, compiler->error) ||
	    !binding_apply(compiler->known, site, wanted.length, &wanted.length, compiler->error))
		return false;
	if (wanted.value && slot_kind_is_user_text(wanted.kind))
		wanted.value = expr_extend(wanted.value,
					   hit_site_arch(site)->address_size * CHAR_BIT, false);
	g_array_append_val(list, wanted);
	return true;
}

/* NULL if @site has none. */
static const expr *find_work_value(const struct compiler *compiler, const struct hit_site *site,
				   enum work_slot which)
{
	bool uses_entry = site->needs_entry_registers || site->role == HIT_SAVE_REGISTERS;
	const expr *values[WORK_SLOTS] = {
		[WORK_CONDITION] = site->condition,
		[WORK_OWNER] = site->owner,
		[WORK_FRAME] = site->frame,
		[WORK_ENTRY_FRAME] = uses_entry ? site->planned->frame : NULL,
		[WORK_CALLER] = compiler->has_stack_keys ? site->caller : NULL,
	};
	return values[which];
}

static unsigned compile_place(const struct compiler *compiler, const struct hit_site *site)
{
	g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct assignment));
	for (enum work_slot i = 0; i < WORK_SLOTS; i++) {
		struct assignment wanted = { .offset = offsetof(struct hit_scratch, work) +
						       i * sizeof(struct slot),
					     .value = find_work_value(compiler, site, i),
					     .state = DATUM_ABSENT };
		if (i == WORK_CONDITION && !wanted.value)
			wanted.value = expr_constant(1);
		if (compiler->result->work >> i & 1 && !assign(compiler, site, wanted, list))
			return 0;
	}
	return generator_add_assignments(compiler->result->code, list, compiler->error);
}

static bool compile_fields(const struct compiler *compiler, const struct hit_site *site,
			   __u32 *pieces)
{
	g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct assignment));
	size_t first = site->role == HIT_SAVE_REGISTERS ? offsetof(struct hit_scratch, entry.values)
							: offsetof(struct hit_scratch, slots);
	for (guint i = 0; i < site->reads->len; i++) {
		const struct slot_read *read = hit_site_read(site, i);
		struct assignment wanted = { .offset = first + read->slot * sizeof(struct slot),
					     .kind = read->kind,
					     .value = read->value,
					     .state = read->state,
					     .length = read->length,
					     .limit = read->limit };
		if (!assign(compiler, site, wanted, list))
			return false;
	}
	return generator_add_fields(compiler->result->code, list, pieces, compiler->error);
}

/* Each element is tried on every byte, so BPF cannot differ from kp on what it means. */
static void add_glob(GArray *elements, const char *glob)
{
	for (const char *at = glob, *next; *at; at = next) {
		next = glob_skip_element(at);
		g_autofree char *text = g_strndup(at, (gsize)(next - at));
		struct glob_element element = { .kind = *at == '*' ? GLOB_STAR : GLOB_BYTE };
		for (unsigned byte = 0; byte <= UCHAR_MAX; byte++)
			if (glob_match(text,
				       (char[]){ (char)(byte ? byte : GLOB_NUL_STAND_IN), '\0' }))
				element.bytes[byte / 64] |= UINT64_C(1) << byte % 64;
		g_array_append_val(elements, element);
	}
}

static void add_bytes(GArray *elements, const struct bound_test *test)
{
	for (size_t i = 0; i < g_bytes_get_size(test->bytes); i++) {
		struct glob_element element = { .kind = GLOB_BYTE };
		for (unsigned byte = 0; byte <= UCHAR_MAX; byte++)
			if (bound_test_takes_byte(test, i, (uint8_t)byte))
				element.bytes[byte / 64] |= UINT64_C(1) << byte % 64;
		g_array_append_val(elements, element);
	}
}

/* Sets what all sites of @table have in common. */
static bool compile_filter(const struct compiler *compiler, const struct hit_table *table,
			   struct site_settings *common)
{
	compiled_sites *result = compiler->result;
	g_autofree unsigned *slots = g_new(unsigned, table->columns->len);
	for (guint i = 0; i < table->columns->len; i++)
		slots[i] = hit_table_column(table, i)->slot;
	g_autoptr(GPtrArray) tests = predicate_list_tests(table->filter);
	common->first_string_test = result->string_tests->len;
	for (guint i = 0; i < tests->len; i++) {
		const struct bound_test *test = &((const predicate *)tests->pdata[i])->test;
		if (!bound_test_reads_text(test))
			continue;
		if (++common->string_test_count > MAX_STRING_TESTS)
			return error_set(compiler->error, ERROR_LIMIT,
					 "a filter tests at most %d strings", MAX_STRING_TESTS);
		struct string_test added = { slots[test->field], result->glob_elements->len };
		g_array_append_val(result->string_tests, added);
		if (test->glob)
			add_glob(result->glob_elements, test->glob);
		else
			add_bytes(result->glob_elements, test);
		g_array_append_val(result->glob_elements,
				   (struct glob_element){ .kind = GLOB_END });
	}
	common->filter_code =
		generator_add_filter(result->code, table->filter, slots, compiler->error);
	return common->filter_code;
}

/* Returns whether the user's filter has to wait for the end of a pair. */
static bool place_user_arguments(const struct hit_table *table, struct site_settings *common)
{
	bool needs_end = false;
	for (guint i = 0; i < table->user_fields->len; i++) {
		int field = g_array_index(table->user_fields, int, i);
		const struct column *column =
			field < 0 ? NULL : hit_table_column(table, (guint)field);
		common->user_slots[i] = (__s16)(column ? (int)column->slot : -1);
		needs_end |= column && column->at_end;
	}
	return needs_end;
}

static bool compile_site(const struct compiler *compiler, const struct hit_site *site,
			 struct site_settings settings, bool filters_at_end)
{
	const struct plan_site *planned = site->planned;
	settings.index = site->index;
	settings.function = planned->function_address;
	settings.chain = planned->chain;
	settings.role = site->role;
	settings.step = planned->step;
	settings.is_user = hit_site_is_user(site);
	settings.is_tail_call = planned->role == ROLE_TAIL_CALL;
	settings.counter = counter_of(site->table, settings.is_tail_call);
	settings.is_root = site->table->graph_part == GRAPH_ROOT;
	settings.shift = (__u8)site->shift;
	settings.may_trap = planned->address != planned->function_address;
	settings.has_owner = site->owner != NULL;
	settings.runs_user_filter =
		compiler->options->has_user_filter && (site->role == HIT_END) == filters_at_end;
	settings.needs_entry_registers = site->needs_entry_registers;
	settings.may_retry = site->may_retry;
	settings.counts_open_calls = compiler->options->sink == SINK_TALLY ||
				     (compiler->options->sink == SINK_OUTPUT && settings.is_user &&
				      site->table->graph_part != GRAPH_BELOW);
	settings.lacks_tested_field = settings.is_tail_call && hit_site_lacks_tested_field(site);
	settings.place_code = compile_place(compiler, site);
	bool is_compiled =
		settings.place_code && compile_fields(compiler, site, settings.fields_code);
	g_array_index(compiler->result->sites, struct site_settings, site->index) = settings;
	return is_compiled;
}

static bool compile_table(const struct compiler *compiler, const struct hit_table *table)
{
	struct site_settings common = { .table = table->index, .slot_count = table->slot_count };
	bool filters_at_end = place_user_arguments(table, &common);
	if (table->filter && !compile_filter(compiler, table, &common))
		return false;
	for (guint i = 0; i < table->sites->len; i++)
		if (!compile_site(compiler, table->sites->pdata[i], common, filters_at_end))
			return false;
	return true;
}

bool tables_have_stack_keys(const hit_tables *tables)
{
	const struct hit_table *first = tables->tables->pdata[0];
	for (guint i = 0; i < first->columns->len; i++)
		if (hit_table_column(first, i)->kind >= SLOT_STACK)
			return true;
	return false;
}

compiled_sites *compiled_sites_new(const hit_tables *tables, const struct site_options *options,
				   struct binding *known, GError **error)
{
	g_autoptr(compiled_sites) result = g_new(compiled_sites, 1);
	*result = (compiled_sites){
		.code = generator_new(),
		.sites = g_array_new(FALSE, TRUE, sizeof(struct site_settings)),
		.string_tests = g_array_new(FALSE, FALSE, sizeof(struct string_test)),
		.glob_elements = g_array_new(FALSE, FALSE, sizeof(struct glob_element)),
	};
	g_array_set_size(result->sites, tables->sites->len);
	struct compiler compiler = { result, options, known, error,
				     tables_have_stack_keys(tables) };
	for (guint i = 0; i < tables->sites->len; i++)
		for (enum work_slot k = 0; k < WORK_SLOTS; k++)
			if (find_work_value(&compiler, tables->sites->pdata[i], k))
				result->work |= 1U << k;
	for (guint i = 0; i < tables->tables->len; i++)
		if (!compile_table(&compiler, tables->tables->pdata[i]))
			return NULL;
	return g_steal_pointer(&result);
}

void compiled_sites_free(compiled_sites *compiled)
{
	if (!compiled)
		return;
	generator_free(compiled->code);
	g_array_unref(compiled->sites);
	g_array_unref(compiled->string_tests);
	g_array_unref(compiled->glob_elements);
	g_free(compiled);
}
