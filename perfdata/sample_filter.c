#include "perfdata/sample_filter.h"

#include "base/error.h"

enum common_field {
	COMMON_COMM,
	COMMON_CPU,
	COMMON_PID,
	COMMON_TID,
	COMMON_KERNEL_PID,
	COMMON_FIELDS,
};

static const struct value_type text_type = { .kind = VALUE_TEXT };
static const struct value_type id_type = { VALUE_INTEGER, 32, true };

struct sample_filter {
	predicate *parsed;
	GHashTable *bound; /* A predicate for each struct tracepoint. */
	struct filter_skips skips;
};

struct tested_sample {
	const struct tracepoint *tracepoint;
	const struct sample *sample;
	const char *comm;
};

static bool has_field(const GArray *fields, const char *name)
{
	for (guint i = 0; i < fields->len; i++)
		if (!g_strcmp0(g_array_index(fields, struct field, i).name, name))
			return true;
	return false;
}

void fields_add_common(GArray *fields)
{
	static const char *const names[COMMON_FIELDS] = { NAME_COMM, NAME_CPU, NAME_PID, NAME_TID,
							  NAME_COMMON_PID };
	for (int i = 0; i < COMMON_FIELDS; i++) {
		bool is_taken = has_field(fields, names[i]);
		struct field added = { .name = is_taken ? NULL : g_strdup(names[i]),
				       .type = i == COMMON_COMM ? text_type : id_type };
		g_array_append_val(fields, added);
	}
}

GArray *tracepoint_list_fields(const struct tracepoint *tracepoint)
{
	GArray *fields = g_array_new(FALSE, FALSE, sizeof(struct field));
	g_array_set_clear_func(fields, (GDestroyNotify)field_clear);
	for (unsigned i = 0; tracepoint && i < tracepoint->field_count; i++) {
		const struct trace_field *own = &tracepoint->fields[i];
		struct field listed = { .name = trace_field_is_hidden(own) ? NULL
									   : g_strdup(own->name),
					.type = value_type_copy(&own->value),
					.count = own->is_array };
		/* Results in the kernel's own events are errors too, though they print as numbers.
		 */
		if (!tracepoint->schema && own->value.is_signed)
			listed.type.errno_rule = errno_rule_of((struct errno_clues){ own->name });
		g_array_append_val(fields, listed);
	}
	fields_add_common(fields);
	return fields;
}

sample_filter *sample_filter_new(const char *text, GError **error)
{
	predicate *parsed = predicate_parse(text, error);
	if (!parsed)
		return NULL;
	sample_filter *chooser = g_new0(sample_filter, 1);
	chooser->parsed = parsed;
	chooser->bound = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)predicate_free);
	return chooser;
}

void sample_filter_free(sample_filter *chooser)
{
	if (!chooser)
		return;
	predicate_free(chooser->parsed);
	g_hash_table_unref(chooser->bound);
	g_free(chooser);
}

bool sample_filter_bind(sample_filter *chooser, const GPtrArray *tracepoints, const char *owner,
			GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct field));
	g_array_set_clear_func(all, (GDestroyNotify)field_clear);
	for (guint i = 0; i < tracepoints->len; i++) {
		g_autoptr(GArray) fields = tracepoint_list_fields(tracepoints->pdata[i]);
		const struct tracepoint *format = tracepoints->pdata[i];
		g_hash_table_insert(chooser->bound, tracepoints->pdata[i],
				    predicate_bind_among_many(chooser->parsed, fields));
		for (guint k = 0; k < fields->len; k++)
			g_array_append_vals(all,
					    (struct field[]){ field_copy(
						    &g_array_index(fields, struct field, k)) },
					    1);
		/* The event's own fields come first where they are listed, and common_* last. */
		for (guint k = 0; k < fields->len; k++) {
			guint index = (k + (format ? format->common_count : 0)) % fields->len;
			const char *name = g_array_index(fields, struct field, index).name;
			if (name)
				g_ptr_array_add(names, g_strdup(name));
		}
	}
	return predicate_check_types(chooser->parsed, all, error) &&
	       predicate_check_names(chooser->parsed, names, owner, error);
}

static struct datum read_field(void *data, unsigned index)
{
	const struct tested_sample *tested = data;
	const struct sample *sample = tested->sample;
	unsigned own = tested->tracepoint ? tested->tracepoint->field_count : 0;
	if (index < own)
		return trace_field_read(&tested->tracepoint->fields[index], sample->raw, 0);
	if (index - own == COMMON_COMM)
		return (struct datum){ &text_type, .text = { (const uint8_t *)tested->comm,
							     strlen(tested->comm) } };
	int32_t id = index - own == COMMON_CPU	 ? sample->cpu
		     : index - own == COMMON_PID ? sample->pid
						 : sample->tid;
	return (struct datum){ &id_type, id < 0 ? DATUM_MISSING : DATUM_READ, (uint64_t)id };
}

/* A test of a name that the event lacks is bound as an empty list. */
static bool lacks_field(const predicate *bound)
{
	for (guint i = 0; i < bound->operands->len; i++)
		if (lacks_field(bound->operands->pdata[i]))
			return true;
	return bound->kind == PREDICATE_ANY && !bound->operands->len;
}

bool sample_filter_match(sample_filter *chooser, const struct tracepoint *tracepoint,
			 const struct sample *sample, const char *comm)
{
	const predicate *bound = g_hash_table_lookup(chooser->bound, tracepoint);
	struct tested_sample tested = { tracepoint, sample, comm };
	struct predicate_input input = { read_field, &tested };
	if (!bound || predicate_match(bound, &input))
		return bound != NULL;
	const unsigned others = 1U << DATUM_UNAVAILABLE | 1U << DATUM_UNSEEN | 1U << DATUM_MISSING;
	if (input.states >> DATUM_FAULT & 1)
		chooser->skips.faults++;
	else if (input.states & others)
		chooser->skips.others++;
	else if (tracepoint && tracepoint->schema && tracepoint->schema->kind == SCHEMA_TAIL_CALL)
		chooser->skips.tail_calls += lacks_field(bound);
	return false;
}

bool sample_filter_needs(const sample_filter *chooser, const struct tracepoint *one,
			 const struct tracepoint *other)
{
	g_autoptr(GPtrArray) tests = predicate_list_tests(chooser->parsed);
	g_autoptr(GArray) own = tracepoint_list_fields(one);
	g_autoptr(GArray) others = tracepoint_list_fields(other);
	for (guint i = 0; i < tests->len; i++) {
		const predicate *test = tests->pdata[i];
		if (has_field(own, test->name) && !has_field(others, test->name))
			return true;
	}
	return false;
}

struct filter_skips sample_filter_skips(const sample_filter *chooser)
{
	return chooser->skips;
}
