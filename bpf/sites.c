#include "bpf/sites.h"

#include <string.h>

#include "base/error.h"
#include "bpf/reading.h"
#include "elf/arch.h"

enum {
	ENDBR_BYTES = 4
};

struct builder {
	site_tables *tables;
	const GPtrArray *probes;
	const GArray *fields;
	const GPtrArray *arguments;
	GHashTable *known; /* From the bytes of a site's readings to its index. */
	struct kernel_addresses addresses;
};

static enum probe_side side_of_field(const struct builder *builder, unsigned table,
				     const struct tally_field *field)
{
	if (field->source != FIELD_ARGUMENT)
		return SIDE_BEGIN;
	bool is_at_end = false;
	for (guint i = 0; i < builder->probes->len; i++) {
		const struct watched_probe *probe = builder->probes->pdata[i];
		if (probe->table != table || !watched_probe_find(probe, field->name))
			continue;
		if (probe->side == SIDE_BEGIN)
			return SIDE_BEGIN;
		is_at_end = true;
	}
	return is_at_end ? SIDE_END : SIDE_BEGIN;
}

static bool set_named(struct builder *builder, struct reading *reading,
		      const struct watched_site *site, const char *name, GError **error)
{
	int index = watched_site_find(site, name);
	reading->base = READING_ABSENT;
	if (index >= 0 && !reading_set(reading, site, (guint)index, &builder->addresses, error))
		return false;
	builder->tables->most_loads = MAX(builder->tables->most_loads, reading->loads);
	builder->tables->needs_entry_address |= reading->base == READING_ENTRY_ADDRESS;
	return true;
}

static bool set_field(struct builder *builder, struct site_readings *readings, guint index,
		      const struct watched_site *site, GError **error)
{
	const struct tally_field *field =
		&g_array_index(builder->fields, struct tally_field, index);
	struct reading *reading = &readings->fields[index];
	if (field->source != FIELD_ARGUMENT) {
		reading->base = READING_ZERO;
		if (field->source >= FIELD_STACK && site->def->kind == PROBE_USER &&
		    !readings->caller.base)
			reading_set_caller(&readings->caller, site);
		return true;
	}
	if (!set_named(builder, reading, site, field->name, error))
		return false;
	if (reading->base == READING_ABSENT || field->is_string == (reading->end >= READING_STRING))
		return true;
	return error_set(error, ERROR_USAGE, "'%s' is a string at one site and a number at another",
			 field->name);
}

static __u32 intern(struct builder *builder, const struct site_readings *readings)
{
	g_autoptr(GBytes) bytes = g_bytes_new(readings, sizeof(*readings));
	void *found;
	if (g_hash_table_lookup_extended(builder->known, bytes, NULL, &found))
		return GPOINTER_TO_UINT(found);
	__u32 index = builder->tables->sites->len;
	g_array_append_vals(builder->tables->sites, readings, 1);
	g_hash_table_insert(builder->known, g_steal_pointer(&bytes), GUINT_TO_POINTER(index));
	return index;
}

/* The bits of enum pairing that hold for every site of @table. */
static unsigned choose_pairing(const GPtrArray *probes, unsigned table)
{
	unsigned pairing = PAIRED | PAIRED_BY_FRAME | PAIRED_BY_GOROUTINE;
	bool has_end = false;
	for (guint i = 0; i < probes->len; i++) {
		const struct watched_probe *probe = probes->pdata[i];
		for (guint j = 0; probe->table == table && j < probe->sites->len; j++) {
			const struct watched_site *site = watched_site(probe, j);
			has_end |= probe->side == SIDE_END;
			if (!site->frame_register ||
			    (probe->side == SIDE_BEGIN && !site->opens_call))
				pairing &= ~PAIRED_BY_FRAME;
			if (!site->is_go)
				pairing &= ~PAIRED_BY_GOROUTINE;
			if (site->has_goroutine_in_thread)
				pairing |= PAIRED_BY_THREAD_LOCAL;
		}
	}
	return has_end ? pairing : 0;
}

/* Fills in the index of each site's readings. */
static bool add_readings(struct builder *builder, const struct watched_probe *probe,
			 unsigned pairing, __u32 *indexes, GError **error)
{
	guint field_count = builder->fields ? builder->fields->len : 0;
	guint argument_count = builder->arguments && watched_probe_runs_filter(probe)
				       ? builder->arguments->len
				       : 0;
	bool is_here[FIELDS_MOST];
	for (guint i = 0; i < field_count; i++)
		is_here[i] = probe->side ==
			     side_of_field(builder, probe->table,
					   &g_array_index(builder->fields, struct tally_field, i));

	for (guint i = 0; i < probe->sites->len; i++) {
		const struct watched_site *site = watched_site(probe, i);
		g_autofree struct site_readings *readings = g_new0(struct site_readings, 1);
		for (guint j = 0; j < field_count; j++)
			if (is_here[j] && !set_field(builder, readings, j, site, error))
				return false;
		for (guint j = 0; j < argument_count; j++)
			if (!set_named(builder, &readings->filter[j], site,
				       builder->arguments->pdata[j], error))
				return false;
		if (pairing & PAIRED_BY_FRAME || site->step)
			reading_set_frame(&readings->frame, site);
		reading_set_rule(&readings->rule, site);
		builder->tables->has_tests |= readings->rule.test != 0;
		indexes[i] = intern(builder, readings);
	}
	return true;
}

/* What a program sees of @place when it is hit. */
static bool place_key(struct builder *builder, const struct probe_place *place,
		      enum site_lookup lookup, uint64_t *key, GError **error)
{
	*key = lookup == SITE_BY_PAGE_OFFSET ? place->offset & PAGE_OFFSET_MASK : place->offset;
	if (lookup != SITE_BY_ADDRESS)
		return true;
	uint64_t base = 0;
	if (place->symbol &&
	    !kernel_addresses_find(&builder->addresses, place->module, place->symbol, &base, error))
		return false;
	/* On x86, as if an int3 had just run. */
	*key += base + (arch_of_host() == &arch_x86_64);
	return true;
}

/* False if @key stands for other readings already. */
static bool add_place(GArray *places, GHashTable *taken, struct site_place place)
{
	void *found;
	if (g_hash_table_lookup_extended(taken, GSIZE_TO_POINTER(place.key.place), NULL, &found))
		return GPOINTER_TO_UINT(found) == place.site;
	g_hash_table_insert(taken, GSIZE_TO_POINTER(place.key.place), GUINT_TO_POINTER(place.site));
	g_array_append_val(places, place);
	return true;
}

/* Fails with ERROR_EXISTS, and adds nothing, if @lookup cannot tell the sites apart. */
static bool add_places(struct builder *builder, guint number, const __u32 *indexes,
		       enum site_lookup lookup, GError **error)
{
	const struct watched_probe *probe = builder->probes->pdata[number];
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) places = g_array_new(FALSE, FALSE, sizeof(struct site_place));
	for (guint i = 0; i < probe->sites->len; i++) {
		const probe_def *def = watched_site(probe, i)->def;
		uint64_t key;
		if (!place_key(builder, &def->place, lookup, &key, error))
			return false;
		if ((def->is_return && lookup != SITE_BY_FILE_OFFSET) ||
		    !add_place(places, taken, (struct site_place){ { number, key }, indexes[i] })) {
			error_set(error, ERROR_EXISTS,
				  "BPF cannot tell apart the sites of '%s', whose arguments differ",
				  probe->event->name);
			return error_hint(error, "Name one of them, or use --filter.");
		}
	}
	/* The kernel moves a probe that is on an endbr64 to the next instruction. */
	for (guint i = lookup == SITE_BY_ADDRESS ? places->len : 0; i--;) {
		struct site_place moved = g_array_index(places, struct site_place, i);
		moved.key.place += ENDBR_BYTES;
		add_place(places, taken, moved);
	}
	g_array_append_vals(builder->tables->places, places->data, places->len);
	return true;
}

static bool add_probe(struct builder *builder, guint number, GError **error)
{
	const struct watched_probe *probe = builder->probes->pdata[number];
	const probe_def *first = watched_site(probe, 0)->def;
	g_autofree __u32 *indexes = g_new0(__u32, probe->sites->len);
	unsigned pairing = choose_pairing(builder->probes, probe->table);
	builder->tables->needs_thread_local |= pairing & PAIRED_BY_THREAD_LOCAL;
	if (pairing && watched_site(probe, 0)->lacks_goroutine)
		return error_set(error, ERROR_UNSUPPORTED,
				 "cannot pair the calls of a 32-bit Go program in BPF") ||
		       error_hint(
			       error,
			       "kp trace shows the duration of those whose stack stays in place.");
	if (!add_readings(builder, probe, pairing, indexes, error))
		return false;

	struct probe_settings *settings =
		&g_array_index(builder->tables->probes, struct probe_settings, number);
	settings->table = probe->table;
	settings->site = indexes[0];
	settings->is_user = first->kind == PROBE_USER;
	settings->filter_role = probe->filter_role;
	settings->pairing = pairing;
	if (!memcmp(indexes, indexes + 1, (probe->sites->len - 1) * sizeof(*indexes)))
		return true;

	settings->lookup = settings->is_user ? SITE_BY_PAGE_OFFSET : SITE_BY_ADDRESS;
	if (settings->is_user) {
		if (add_places(builder, number, indexes, SITE_BY_PAGE_OFFSET, NULL))
			return true;
		settings->lookup = SITE_BY_FILE_OFFSET;
		builder->tables->needs_dispatch = true;
	}
	return add_places(builder, number, indexes, settings->lookup, error);
}

site_tables *site_tables_new(const GPtrArray *probes, const GArray *fields,
			     const GPtrArray *arguments, GError **error)
{
	g_autoptr(site_tables) tables = g_new0(site_tables, 1);
	tables->probes = g_array_new(FALSE, TRUE, sizeof(struct probe_settings));
	tables->sites = g_array_new(FALSE, FALSE, sizeof(struct site_readings));
	tables->places = g_array_new(FALSE, FALSE, sizeof(struct site_place));
	g_array_set_size(tables->probes, probes->len);

	g_autoptr(GHashTable) known = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
							    (GDestroyNotify)g_bytes_unref, NULL);
	struct builder builder = { tables, probes, fields, arguments, known };
	bool added = true;
	for (guint i = 0; added && i < probes->len; i++)
		added = add_probe(&builder, i, error);
	kernel_addresses_clear(&builder.addresses);
	tables->needs_dispatch |= tables->needs_entry_address;
	return added ? g_steal_pointer(&tables) : NULL;
}

void site_tables_free(site_tables *tables)
{
	if (!tables)
		return;
	g_array_unref(tables->probes);
	g_array_unref(tables->sites);
	g_array_unref(tables->places);
	g_free(tables);
}
