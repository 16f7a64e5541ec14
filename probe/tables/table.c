#include "probe/tables/table.h"

#include "base/error.h"
#include "base/text.h"

enum {
	MAX_NAMES_SHOWN = 16
};

static void free_table(void *data)
{
	struct hit_table *table = data;
	g_free(table->name);
	g_ptr_array_unref(table->sites);
	g_array_unref(table->fields);
	g_array_unref(table->columns);
	g_array_unref(table->user_fields);
	predicate_free(table->filter);
	g_free(table);
}

static void free_site(void *data)
{
	g_array_unref(((struct hit_site *)data)->reads);
	g_free(data);
}

hit_tables *hit_tables_new(void)
{
	hit_tables *set = g_new(hit_tables, 1);
	*set = (hit_tables){
		.tables = g_ptr_array_new_with_free_func(free_table),
		.sites = g_ptr_array_new_with_free_func(free_site),
		.helpers = g_ptr_array_new_with_free_func((GDestroyNotify)plan_site_free),
	};
	return set;
}

void hit_tables_free(hit_tables *set)
{
	if (!set)
		return;
	g_ptr_array_unref(set->tables);
	g_ptr_array_unref(set->sites);
	g_ptr_array_unref(set->helpers);
	g_free(set);
}

struct hit_table *hit_tables_add(hit_tables *set, const char *name)
{
	struct hit_table *table = g_new(struct hit_table, 1);
	*table = (struct hit_table){
		.index = set->tables->len,
		.name = g_strdup(name),
		.sites = g_ptr_array_new(),
		.fields = g_array_new(FALSE, FALSE, sizeof(struct field)),
		.columns = g_array_new(FALSE, FALSE, sizeof(struct column)),
		.user_fields = g_array_new(FALSE, FALSE, sizeof(int)),
	};
	g_array_set_clear_func(table->fields, (GDestroyNotify)field_clear);
	g_ptr_array_add(set->tables, table);
	return table;
}

struct hit_site *hit_tables_add_site(hit_tables *set, struct hit_site site)
{
	site.index = set->sites->len;
	site.reads = g_array_new(FALSE, FALSE, sizeof(struct slot_read));
	struct hit_site *added = g_memdup2(&site, sizeof(site));
	g_ptr_array_add(set->sites, added);
	g_ptr_array_add(site.table->sites, added);
	return added;
}

const struct arch *hit_site_arch(const struct hit_site *site)
{
	return site->opened ? site->opened->arch : arch_of_host();
}

bool hit_site_is_user(const struct hit_site *site)
{
	return site->planned->def && site->planned->def->kind == PROBE_USER;
}

bool hit_site_lacks_tested_field(const struct hit_site *site)
{
	g_autoptr(GPtrArray) tests = predicate_list_tests(site->table->filter);
	for (guint i = 0; i < tests->len; i++) {
		unsigned field = ((const predicate *)tests->pdata[i])->test.field;
		for (guint k = 0; k < site->reads->len; k++) {
			const struct slot_read *read = hit_site_read(site, k);
			if (read->slot == hit_table_column(site->table, field)->slot &&
			    read->state == DATUM_ABSENT)
				return true;
		}
	}
	return false;
}

const struct plan_field *hit_site_find_field(const struct hit_site *site, const char *name)
{
	const struct plan_field *by_expression = NULL;
	for (guint i = 0; i < site->planned->fields->len; i++) {
		const struct plan_field *read = plan_site_field(site->planned, i);
		if (!g_strcmp0(read->field.name, name))
			return read;
		if (!by_expression && !g_strcmp0(read->field.expression, name))
			by_expression = read;
	}
	return by_expression;
}

bool hit_tables_hint_arguments(const hit_tables *set, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();
	for (guint i = 0; i < set->sites->len; i++) {
		const struct plan_site *planned =
			((struct hit_site *)set->sites->pdata[i])->planned;
		for (guint k = 0; k < planned->fields->len; k++) {
			char *name = plan_site_field(planned, k)->field.name;
			if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
				g_ptr_array_add(names, name);
		}
	}
	g_autofree char *list = text_list(names, MAX_NAMES_SHOWN);
	if (names->len)
		error_hint(error, "The arguments are: %s", list);
	return error_hint(error, "Name the values after the probe point: 'vfs_read count'");
}
