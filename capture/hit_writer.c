#include "capture/hit_writer.h"

#include "base/error.h"
#include "capture/perf/sample_encode.h"
#include "capture/trees.h"
#include "perfdata/typed_event.h"
#include "probe/tables/calls.h"

/* Above any that the kernel has given out. */
#define FIRST_SAMPLE_ID (UINT64_C(1) << 48)

enum {
	NS_PER_SECOND = 1000000000
};

struct output {
	struct event *event;
	const struct tracepoint *format;
	uint64_t held_back;
	uint64_t next_time; /* With a frequency. */
};

struct table_output {
	struct output outputs[2]; /* The second is for tail calls. */
	GHashTable *places;	  /* From each struct hit_site to its index in its schema. */
};

struct hit_writer {
	tracepoint_set *formats;
	GHashTable *tables; /* From each struct hit_table to its struct table_output. */
	uint64_t next_id;
	GHashTable *taken_ids; /* By the first `events_seen` events of the capture. */
	guint events_seen;
	GByteArray *raw, *records;
	uint64_t losses[LOSS_KINDS];
	trees *held; /* Or NULL. */
};

static void free_output(void *data)
{
	g_hash_table_unref(((struct table_output *)data)->places);
	g_free(data);
}

hit_writer *hit_writer_new(void)
{
	hit_writer *writer = g_new(hit_writer, 1);
	*writer = (hit_writer){ .formats = tracepoint_set_new(),
				.tables = g_hash_table_new_full(NULL, NULL, NULL, free_output),
				.next_id = UINT16_MAX,
				.taken_ids = g_hash_table_new(NULL, NULL),
				.raw = g_byte_array_new(),
				.records = g_byte_array_new() };
	return writer;
}

void hit_writer_free(hit_writer *writer)
{
	trees_free(writer->held);
	tracepoint_set_free(writer->formats);
	g_hash_table_unref(writer->tables);
	g_hash_table_unref(writer->taken_ids);
	g_byte_array_unref(writer->raw);
	g_byte_array_unref(writer->records);
	g_free(writer);
}

/* As the user would name the place. */
static char *name_site(const probe_spec *spec, const struct plan_site *site)
{
	const char *function = site->function ? site->function : site->symbol;
	const struct probe_point *point = &spec->point;
	/* Not an alias such as __libc_write. A qualified name tells several matches apart. */
	if (function && point->kind == POINT_FUNCTION && !point->pattern &&
	    !strpbrk(function, ":.<"))
		function = point->function;
	if (point->kind == POINT_MARKER)
		return g_strconcat(site->def->group, ":",
				   spec->event ? spec->event : site->def->event, NULL);
	if (spec->event || !function)
		return g_strdup(spec->event ? spec->event : site->def->event);
	if (point->position == POSITION_RETURN)
		return g_strconcat(function, "%return", NULL);
	if (point->kind == POINT_FUNCTION && point->position == POSITION_ENTRY)
		return g_strdup(function);
	if (point->kind == POINT_FUNCTION && point->position != POSITION_OFFSET &&
	    site->relative_line >= 0)
		return g_strdup_printf("%s:%d", function, site->relative_line);
	if (point->position != POSITION_OFFSET && point->kind != POINT_ADDRESS && site->path) {
		g_autofree char *file = g_path_get_basename(site->path);
		return g_strdup_printf("%s:%u", file, site->line);
	}
	return g_strdup_printf("%s+%" G_GUINT64_FORMAT, site->symbol ? site->symbol : function,
			       site->symbol_offset);
}

/* In a graph, a return stands for the whole call. */
static char *label_site(const struct hit_site *site)
{
	g_autofree char *name = name_site(site->spec, site->planned);
	if (site->table->graph_part && g_str_has_suffix(name, "%return"))
		name[strlen(name) - strlen("%return")] = '\0';
	return g_strconcat(name, site->planned->is_shared ? SHARED_MARK : "", NULL);
}

static bool is_tail_call(const struct hit_site *site)
{
	return site->planned->role == ROLE_TAIL_CALL;
}

/* Sites that read alike get one entry. @known goes from their text to its index. */
static guint describe_site(const struct hit_site *site, const struct event *event,
			   schema *described, GHashTable *known)
{
	const struct plan_site *planned = site->planned;
	g_autofree char *label = site->spec ? label_site(site) : g_strdup(event->name);
	const char *function = planned->function ? planned->function : planned->symbol;
	char *key = g_strdup_printf("%s\n%s\n%s\n%u\n%s", label, function ? function : "",
				    planned->path ? planned->path : "", planned->line,
				    planned->callee ? planned->callee : "");
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(known, key));
	if (!number) {
		struct schema_site added = { .label = g_steal_pointer(&label),
					     .function = g_strdup(function),
					     .file = g_strdup(planned->path),
					     .line = planned->line,
					     .callee = g_strdup(planned->callee),
					     .is_shared = planned->is_shared };
		number = g_array_append_val(described->sites, added)->len;
	}
	g_hash_table_insert(known, key, GUINT_TO_POINTER(number));
	return number - 1;
}

/* The returns that several functions' tail calls lead to are named after the call's own entry. */
static void name_entries(const struct hit_table *table, GHashTable *places)
{
	g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < table->sites->len; i++) {
		const struct hit_site *site = table->sites->pdata[i];
		if (site->role == HIT_END && !is_tail_call(site))
			g_hash_table_insert(by_function,
					    GSIZE_TO_POINTER(site->planned->function_address),
					    g_hash_table_lookup(places, site));
	}
	for (guint i = 0; i < table->sites->len; i++) {
		struct hit_site *site = table->sites->pdata[i];
		void *place;
		if (site->role == HIT_BEGIN &&
		    g_hash_table_lookup_extended(by_function,
						 GSIZE_TO_POINTER(site->planned->function_address),
						 NULL, &place))
			g_hash_table_insert(places, site, place);
	}
}

static schema *describe(const struct table_events *shown, bool of_tail_calls, GHashTable *places)
{
	const struct hit_table *table = shown->table;
	enum schema_kind kind = table->is_paired ? SCHEMA_RETURN : SCHEMA_POINT;
	schema *described = schema_new(of_tail_calls ? SCHEMA_TAIL_CALL : kind);
	described->is_in_graph = table->graph_part != GRAPH_NONE;
	described->is_graph_root = table->graph_part == GRAPH_ROOT;
	described->keeps_perf_text = shown->keeps_perf_text;
	for (guint i = 0; i < table->chosen_count; i++)
		if (!of_tail_calls || !hit_table_column(table, i)->at_end)
			g_array_append_vals(
				described->fields,
				(struct field[]){ field_copy(hit_table_field(table, i)) }, 1);
	g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	for (guint i = 0; i < table->sites->len; i++) {
		struct hit_site *site = table->sites->pdata[i];
		if (!hit_site_delivers(site) || is_tail_call(site) != of_tail_calls)
			continue;
		described->is_return_probe |= site->planned->def->is_return;
		described->has_owner |= site->owner || site->planned->shows_frame;
		guint place = describe_site(site, of_tail_calls ? shown->tail_event : shown->event,
					    described, known);
		g_hash_table_insert(places, site, GUINT_TO_POINTER(place));
	}
	return described;
}

/* A trace event's id has 16 bits, and the kernel hands them out from the bottom. */
static uint64_t take_id(hit_writer *writer, const GPtrArray *events)
{
	for (; writer->events_seen < events->len; writer->events_seen++) {
		const struct event *other = events->pdata[writer->events_seen];
		if (event_is_tracepoint(other))
			g_hash_table_add(writer->taken_ids, GSIZE_TO_POINTER(other->attr.config));
	}
	while (writer->next_id &&
	       g_hash_table_contains(writer->taken_ids, GSIZE_TO_POINTER(writer->next_id)))
		writer->next_id--;
	return writer->next_id ? writer->next_id-- : 0;
}

/* kp reads its own event back from text, just as it would from a recording. */
static bool set_up_event(hit_writer *writer, const schema *described, const GPtrArray *events,
			 struct output *output, GError **error)
{
	struct event *event = output->event;
	struct event_tracepoint *point = &event->tracepoint;
	uint64_t id = take_id(writer, events);
	if (!id)
		return error_set(error, ERROR_LIMIT, "at most %d events can be traced at once",
				 UINT16_MAX);
	event->attr.config = id;
	event->virtual_id = FIRST_SAMPLE_ID + id;
	g_free(point->format);
	point->format = typed_event_format(described, point->name, id);
	point->schema = schema_format(described);
	output->format = tracepoint_set_add(writer->formats, point->group, point->format, error);
	return output->format &&
	       tracepoint_set_add_schema(writer->formats, id, point->schema, error);
}

static void release_tree(void *context, const struct tree *whole)
{
	hit_writer *writer = context;
	if (whole->has_root && !whole->is_rejected)
		g_byte_array_append(writer->records, whole->data->data, whole->data->len);
	writer->losses[LOSS_FILTER_NO_ROOT] += !whole->has_root;
}

bool hit_writer_add_table(hit_writer *writer, const struct table_events *shown,
			  const GPtrArray *events, GError **error)
{
	struct table_output *made = g_new(struct table_output, 1);
	*made = (struct table_output){ .outputs = { { shown->event }, { shown->tail_event } },
				       .places = g_hash_table_new(NULL, NULL) };
	g_hash_table_insert(writer->tables, shown->table, made);
	if (shown->table->graph_part == GRAPH_ROOT && shown->table->filter && !writer->held)
		writer->held = trees_new(release_tree, writer);
	for (size_t i = 0; i < G_N_ELEMENTS(made->outputs); i++) {
		g_autoptr(schema) described =
			made->outputs[i].event ? describe(shown, i, made->places) : NULL;
		if (described && !set_up_event(writer, described, events, &made->outputs[i], error))
			return false;
	}
	name_entries(shown->table, made->places);
	return true;
}

static struct datum read_slot(void *data, unsigned field)
{
	const struct hit_row *row = data;
	return row->values[hit_table_column(row->site->table, field)->slot];
}

bool hit_writer_passes(hit_writer *writer, const struct hit_row *row)
{
	const struct hit_table *table = row->site->table;
	struct predicate_input input = { read_slot, (void *)row };
	if (!table->filter || predicate_match(table->filter, &input))
		return true;
	writer->losses[LOSS_FILTER_FAULT] += input.states >> DATUM_FAULT & 1;
	writer->losses[LOSS_FILTER_TAIL_CALL] +=
		is_tail_call(row->site) && hit_site_lacks_tested_field(row->site);
	return false;
}

void hit_writer_take_losses(hit_writer *writer, uint64_t *losses)
{
	for (int i = 0; i < LOSS_KINDS; i++)
		losses[i] += writer->losses[i];
	memset(writer->losses, 0, sizeof(writer->losses));
}

/* As the kernel would for -c and -F. Returns how many hits this one stands for, or 0. */
static uint64_t take_turn(struct output *output, uint64_t time)
{
	const struct perf_event_attr *attr = &output->event->attr;
	uint64_t period = ++output->held_back;
	if (attr->freq ? time < output->next_time : period < attr->sample_period)
		return 0;
	output->next_time = attr->freq ? time + NS_PER_SECOND / attr->sample_freq : 0;
	output->held_back = 0;
	return period;
}

/* On x86 the instruction pointer at a kprobe is as if an int3 had just run. */
static uint64_t address_of(const struct hit_site *site, uint64_t ip)
{
	return ip - (!hit_site_is_user(site) && hit_site_arch(site) != &arch_arm64);
}

static void set_addresses(const struct hit_row *row, const struct sample *sample,
			  struct typed_hit *hit)
{
	if (!row->site->planned->def->is_return) {
		hit->address = address_of(row->site, sample->ip);
		return;
	}
	hit->caller = sample->ip;
	hit->address = row->function;
	if (row->entry) {
		const struct plan_site *entry = row->entry->planned;
		hit->address = address_of(row->entry, row->entry_ip) -
			       (entry->address - entry->function_address);
	}
}

/*
 * On arm64, a walk from a function with no frame misses its caller, which is in the link register.
 * Returns the sample's new stack, if it has got one.
 */
static uint64_t *add_caller(const struct hit_site *site, struct sample *sample)
{
	enum {
		HEAD = 2 /* The mark of the context, and the probe's own address. */
	};
	bool is_user = hit_site_is_user(site);
	uint64_t link;
	if (!site->caller || sample->interrupted.size != sizeof(link) ||
	    sample->callchain_length < HEAD ||
	    sample->callchain[0] != (is_user ? PERF_CONTEXT_USER : PERF_CONTEXT_KERNEL))
		return NULL;
	memcpy(&link, sample->interrupted.data, sizeof(link));
	uint64_t *chain = g_new(uint64_t, sample->callchain_length + 1);
	memcpy(chain, sample->callchain, HEAD * sizeof(link));
	chain[HEAD] = is_user ? link & ~ARM64_SIGNATURE_BITS : link | ARM64_SIGNATURE_BITS;
	memcpy(chain + HEAD + 1, sample->callchain + HEAD,
	       (sample->callchain_length - HEAD) * sizeof(link));
	sample->callchain = chain;
	sample->callchain_length++;
	return chain;
}

void hit_writer_write(hit_writer *writer, const struct hit_row *row, struct sample sample)
{
	static const struct value_type nanoseconds = { VALUE_INTEGER, 64 };
	struct table_output *made = g_hash_table_lookup(writer->tables, row->site->table);
	struct output *output = &made->outputs[is_tail_call(row->site)];
	output->event->virtual_hits++;
	sample.period = take_turn(output, sample.time);
	if (!sample.period)
		return;
	void *place = NULL;
	if (!row->entry || is_tail_call(row->site) ||
	    !g_hash_table_lookup_extended(made->places, row->entry, NULL, &place))
		place = g_hash_table_lookup(made->places, row->site);
	struct typed_hit hit = {
		.thread = (uint32_t)sample.tid,
		.site = GPOINTER_TO_UINT(place),
		.owner = row->owner,
		.frame = row->frame,
		.place = row->place,
		.duration = { &nanoseconds, row->entry ? DATUM_READ : DATUM_UNSEEN,
			      sample.time - row->entry_time },
		.values = row->values,
	};
	set_addresses(row, &sample, &hit);
	g_autofree uint64_t *chain G_GNUC_UNUSED = add_caller(row->site, &sample);
	typed_event_encode(output->format, &hit, writer->raw);
	sample.id = output->event->virtual_id;
	sample.raw = (struct bytes){ writer->raw->data, writer->raw->len };
	if (!writer->held) {
		sample_encode(&output->event->attr, &sample, writer->records);
		return;
	}
	g_autoptr(GByteArray) record = g_byte_array_new();
	sample_encode(&output->event->attr, &sample, record);
	trees_add(writer->held, row->place, (struct bytes){ record->data, record->len },
		  row->is_rejected);
}

bool hit_writer_end_round(hit_writer *writer, bool is_last)
{
	if (writer->held)
		(is_last ? trees_finish : trees_end_round)(writer->held);
	return writer->held && !trees_are_empty(writer->held);
}

GByteArray *hit_writer_records(hit_writer *writer)
{
	return writer->records;
}
