#include "cli/question_fields.h"

#include "base/error.h"
#include "tracefs/type.h"

static const struct builtin_key {
	const char *name;
	enum field_source source;
	struct value_style style;
} builtin_keys[] = {
	{ "comm", FIELD_COMM, { STYLE_TEXT } },	   { "pid", FIELD_PID, { STYLE_UNSIGNED } },
	{ "tid", FIELD_TID, { STYLE_UNSIGNED } },  { "cpu", FIELD_CPU, { STYLE_UNSIGNED } },
	{ "stack", FIELD_STACK, { STYLE_STACK } }, { "ustack", FIELD_USER_STACK, { STYLE_STACK } },
};

static struct value_style style_of(const struct watched_site *site, guint index,
				   GHashTable *sources)
{
	const struct plan_site *source = g_hash_table_lookup(sources, site->def);
	const struct plan_argument *meaning =
		source ? &g_array_index(source->arguments, struct plan_argument, index) : NULL;
	const struct fetch_argument *argument = probe_def_argument(site->def, index);
	struct fetch_type type = { 0 };
	if (argument->type)
		fetch_type_parse(argument->type, &type, NULL);

	struct value_style style = { STYLE_UNSIGNED, meaning, site->def->kind == PROBE_USER };
	enum plan_kind kind = meaning ? meaning->kind : VALUE_KIND_RAW;
	if (watched_site_is_string(site, index))
		style.kind = STYLE_TEXT;
	else if (type.kind == FETCH_TYPE_SYMBOL || type.kind == FETCH_TYPE_SYMSTR)
		style.kind = style.in_program ? STYLE_HEX : STYLE_SYMBOL;
	else if (kind == VALUE_KIND_FLOAT)
		style.kind = meaning->bits == sizeof(float) * CHAR_BIT ? STYLE_FLOAT : STYLE_DOUBLE;
	else if (kind == VALUE_KIND_RAW ? type.kind == FETCH_TYPE_SIGNED : meaning->is_signed)
		style.kind = STYLE_SIGNED;
	else if (kind == VALUE_KIND_POINTER ||
		 (kind == VALUE_KIND_RAW && (type.kind == FETCH_TYPE_HEX || !type.kind)))
		style.kind = STYLE_HEX;
	return style;
}

/* Returns the style in some table that has the argument, or NULL. */
static const struct value_style *set_styles(question_probes *installed, guint index,
					    const char *name, GHashTable *sources)
{
	const struct value_style *found = NULL;
	/* The beginning of a pair has the last word, as it is the one that reads. */
	for (int side = SIDE_END; side >= SIDE_BEGIN; side--) {
		for (guint i = 0; i < installed->probes->len; i++) {
			const struct watched_probe *probe = installed->probes->pdata[i];
			const struct watched_site *site = watched_probe_find(probe, name);
			if (!site || (int)probe->side != side)
				continue;
			struct value_style *style =
				&question_table(installed, probe->table)->styles[index];
			*style = style_of(site, (guint)watched_site_find(site, name), sources);
			g_array_index(installed->signs, struct table_signs, probe->table)
				.fields[index] = style->kind == STYLE_SIGNED;
			found = style;
		}
	}
	return found;
}

/* As in the kernel's filters, an argument hides a key of the same name. */
static bool add_key(question_probes *installed, const char *name, GHashTable *sources,
		    GError **error)
{
	guint index = installed->tally.fields->len;
	const struct value_style *style = set_styles(installed, index, name, sources);
	struct tally_field field = { name, FIELD_ARGUMENT };
	for (size_t i = 0; !style && i < G_N_ELEMENTS(builtin_keys); i++) {
		if (!g_str_equal(builtin_keys[i].name, name))
			continue;
		field.source = builtin_keys[i].source;
		style = &builtin_keys[i].style;
		for (guint j = 0; j < installed->tables->len; j++)
			question_table(installed, j)->styles[index] = *style;
	}
	if (!style) {
		error_set(error, ERROR_USAGE, "--by: no probe has an argument '%s'", name);
		if (strchr(name, ':'))
			return error_hint(
				error,
				"Give only the name. A type goes in the probe, where the argument is read.");
		watched_probes_hint(installed->probes, error);
		return error_hint(error,
				  "The other keys are comm, pid, tid, cpu, stack and ustack.");
	}
	field.is_string = style->kind == STYLE_TEXT;
	g_array_append_val(installed->tally.fields, field);
	return true;
}

static bool add_number(question_probes *installed, const char *option, const char *name,
		       GHashTable *sources, GError **error)
{
	const struct value_style *style =
		set_styles(installed, installed->tally.fields->len, name, sources);
	if (!style) {
		error_set(error, ERROR_USAGE, "%s: no probe has an argument '%s'", option, name);
		return watched_probes_hint(installed->probes, error);
	}
	if (style->kind >= STYLE_FLOAT) {
		error_set(error, ERROR_USAGE, "%s needs an integer, and '%s' is %s", option, name,
			  style->kind == STYLE_TEXT ? "a string" : "a floating-point number");
		return error_hint(error, "Count its values with --by.");
	}
	g_array_append_vals(installed->tally.fields, &(struct tally_field){ name, FIELD_ARGUMENT },
			    1);
	return true;
}

bool question_fields_resolve(question_probes *installed, const struct question *question,
			     GHashTable *sources, GError **error)
{
	struct tally_question *tally = &installed->tally;
	tally->key_count = question->keys->len;
	tally->measure = question->timings->len ? MEASURE_DURATION
			 : question->hist	? MEASURE_VALUE
						: MEASURE_NOTHING;
	tally->sums = question->sum != NULL;
	tally->most = question->most_keys;
	g_array_set_size(installed->signs, installed->tables->len);
	for (guint i = 0; i < question->keys->len; i++)
		if (!add_key(installed, question->keys->pdata[i], sources, error))
			return false;
	return (!question->hist ||
		add_number(installed, "--hist", question->hist, sources, error)) &&
	       (!question->sum || add_number(installed, "--sum", question->sum, sources, error));
}
