#include "capture/watch/values.h"

#include "value/evaluate.h"

struct reading {
	struct write_values *values;
	const struct seen_write *write;
	enum watch_moment moment;
};

static enum datum_state state_of(enum watch_moment moment, enum write_verdict verdict)
{
	if (moment == WATCH_LATER)
		return verdict == WRITE_RACED ? DATUM_READ : DATUM_ABSENT;
	return verdict == WRITE_KNOWN || (verdict == WRITE_LACKS_OLD && moment == WATCH_NEW)
		       ? DATUM_READ
		       : DATUM_UNSEEN;
}

static enum datum_state look_up(void *data, const expr *node, uint64_t *value)
{
	const struct seen_write *write = ((const struct reading *)data)->write;
	if (node->op != EXPR_INPUT)
		return DATUM_ABSENT;
	const int32_t ids[INPUT_COUNT] = {
		[INPUT_CPU] = write->cpu, [INPUT_PID] = write->pid, [INPUT_TID] = write->tid
	};
	*value = (uint64_t)ids[node->number];
	return DATUM_READ;
}

/* Empty for what the variable points to, which was not kept. */
static struct bytes bytes_at(const struct reading *reading, uint64_t address)
{
	uint64_t offset = address - watch_moment_address(reading->moment);
	const uint8_t *all = (const uint8_t *)&reading->values->bytes[reading->moment];
	return offset < MAX_WATCH_BYTES ? (struct bytes){ all + offset, MAX_WATCH_BYTES - offset }
					: (struct bytes){ 0 };
}

/* The load of a bitfield may be wider than the breakpoint. */
static bool load(void *data, const expr *node, uint64_t address, uint64_t *value)
{
	struct bytes found = bytes_at(data, address);
	*value = 0;
	if (found.size)
		memcpy(value, found.data, MIN(found.size, node->number));
	return found.size;
}

static void read_text(struct reading *reading, const struct slot_read *read, struct datum *value)
{
	struct bytes found = bytes_at(reading, value->number);
	uint64_t length = MIN(found.size, read->limit & MAX_TEXT_BYTES), counted = 0;
	if (!found.size ||
	    (read->length &&
	     expr_evaluate(read->length, &(struct expr_machine){ look_up, load, reading },
			   &counted))) {
		value->state = DATUM_UNAVAILABLE;
		return;
	}
	value->text = (struct bytes){ found.data,
				      read->length ? MIN(length, counted)
						   : strnlen((const char *)found.data, length) };
}

static void read_slot(struct reading *reading, const struct slot_read *read, struct datum *value)
{
	reading->moment = read->source ? read->source->argument : WATCH_NEW;
	value->state =
		read->source ? state_of(reading->moment, reading->write->verdict) : DATUM_READ;
	if (value->state != DATUM_READ)
		return;
	if (!read->value ||
	    expr_evaluate(read->value, &(struct expr_machine){ look_up, load, reading },
			  &value->number)) {
		value->state = DATUM_UNAVAILABLE;
	} else if (!read->source && read->kind == SLOT_STRING) {
		const char *comm = reading->write->record.comm;
		value->text = (struct bytes){ (const uint8_t *)comm, strlen(comm) };
	} else if (slot_kind_is_text(read->kind)) {
		read_text(reading, read, value);
	}
}

void write_values_read(struct write_values *values, const struct hit_site *site,
		       const struct seen_write *write)
{
	values->bytes[WATCH_OLD] = write->old;
	values->bytes[WATCH_NEW] = values->bytes[WATCH_LATER] = write->record.bytes;
	const struct hit_table *table = site->table;
	struct datum *next = values->slots;
	for (guint i = 0; i < table->fields->len; i++)
		for (unsigned k = 0; k < field_elements(hit_table_field(table, i)); k++)
			*next++ = (struct datum){ &hit_table_field(table, i)->type };
	for (guint i = 0; i < site->reads->len; i++)
		read_slot(&(struct reading){ values, write }, hit_site_read(site, i),
			  &values->slots[hit_site_read(site, i)->slot]);
}

bool write_values_lack_tested(const struct write_values *values, const struct hit_site *site)
{
	g_autoptr(GPtrArray) tests = predicate_list_tests(site->table->filter);
	for (guint i = 0; i < tests->len; i++) {
		unsigned field = ((const predicate *)tests->pdata[i])->test.field;
		if (values->slots[hit_table_column(site->table, field)->slot].state == DATUM_UNSEEN)
			return true;
	}
	return false;
}
