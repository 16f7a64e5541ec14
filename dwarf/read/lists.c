#include "dwarf/read/lists.h"

#include "dwarf/read/late_start.h"

/* The offset of the list that an attribute names directly or through the unit's table. */
static uint64_t list_offset(const struct attribute *attribute, struct bytes section, uint64_t base)
{
	unsigned form = attribute->value.form;
	if (form != DW_FORM_rnglistx && form != DW_FORM_loclistx)
		return attribute->value.number;
	uint8_t size = attribute->unit->encoding.offset_size;
	struct reader table = reader_start(section, base + attribute->value.number * size);
	uint64_t offset = reader_uint(&table, size);
	return table.failed ? UINT64_MAX : base + offset;
}

static void start_ranges(struct list_walk *walk, const struct attribute *attribute)
{
	const struct unit *unit = walk->unit;
	if (unit->encoding.version < 5) {
		walk->format = LIST_PAIRS;
		walk->entries = reader_start(unit->set->sections->data[SECTION_RANGES],
					     unit->ranges_base + attribute->value.number);
		return;
	}
	struct bytes section = unit->sections->data[SECTION_RNGLISTS];
	walk->format = LIST_TAGGED;
	walk->entries = reader_start(section, list_offset(attribute, section, unit->rnglists_base));
}

struct list_walk die_ranges(const struct die *die)
{
	struct list_walk walk = { .unit = die->unit, .base = die->unit->base_address };
	if (!(die->abbrev->flags & ABBREV_CODE))
		return walk;
	bool high_is_size = true;
	struct attribute attribute;
	for (struct attribute_walk all = die_attributes(die); attribute_next(&all, &attribute);) {
		if (attribute.name == DW_AT_ranges) {
			start_ranges(&walk, &attribute);
			return walk;
		}
		if (attribute.name == DW_AT_low_pc) {
			walk.format = LIST_SINGLE;
			walk.single.low = attribute_address(&attribute);
		} else if (attribute.name == DW_AT_high_pc) {
			high_is_size = form_is_constant(attribute.value.form);
			walk.single.high = high_is_size ? attribute.value.number
							: attribute_address(&attribute);
		}
	}
	if (high_is_size)
		walk.single.high += walk.single.low;
	if (die_tag(die) == DW_TAG_subprogram)
		walk.single.low = late_start_undo(die->unit->set, walk.single.low);
	return walk;
}

struct list_walk die_locations(const struct die *die, unsigned name)
{
	const struct unit *unit = die->unit;
	struct list_walk walk = { .unit = unit,
				  .base = unit->base_address,
				  .has_expressions = true };
	struct attribute attribute;
	if (!die_own_attribute(die, name, &attribute))
		return walk;
	if (form_is_block(attribute.value.form)) {
		walk.format = LIST_SINGLE;
		walk.single =
			(struct list_entry){ 0, UINT64_MAX, .expression = attribute.value.block };
		return walk;
	}
	walk.format = LIST_TAGGED;
	if (unit->encoding.version < 5)
		walk.format = unit->split ? LIST_SPLIT_PAIRS : LIST_PAIRS;
	struct bytes section =
		unit->sections->data[walk.format == LIST_TAGGED ? SECTION_LOCLISTS : SECTION_LOC];
	walk.entries = reader_start(section, list_offset(&attribute, section, unit->loclists_base));
	if (name == DW_AT_location && die_own_attribute(die, DW_AT_GNU_locviews, &attribute)) {
		/* In a split unit, GCC counts from the end of the table's header. */
		uint64_t base = unit->split && walk.format == LIST_TAGGED ? unit->loclists_base : 0;
		walk.views = reader_start(section, base + attribute.value.number);
		walk.has_views = true;
		walk.start = walk.entries.at;
	}
	return walk;
}

enum step {
	STEP_ENTRY,
	STEP_AGAIN,
	STEP_STOP
};

static enum step read_pair(struct list_walk *walk, struct list_entry *entry)
{
	uint8_t size = walk->unit->encoding.address_size;
	uint64_t low = reader_uint(&walk->entries, size);
	uint64_t high = reader_uint(&walk->entries, size);
	if (!low && !high) {
		/*
		 * An empty range at the unit's first byte looks like the end of the list. GCC
		 * writes such ranges, and only views that are left over tell them apart.
		 */
		bool views_left =
			walk->has_views && !walk->views.failed && walk->views.at < walk->start;
		if (!views_left)
			return STEP_STOP;
	}
	if (low == (size == 4 ? UINT32_MAX : UINT64_MAX)) {
		walk->base = high;
		return STEP_AGAIN;
	}
	entry->low = walk->base + low;
	entry->high = walk->base + high;
	return STEP_ENTRY;
}

static enum step read_tagged(struct list_walk *walk, struct list_entry *entry)
{
	struct reader *reader = &walk->entries;
	const struct unit *unit = walk->unit;
	unsigned kind = reader_u8(reader);
	/* Range lists number their kinds alike, but have no default entry. */
	if (!walk->has_expressions && kind >= DW_LLE_default_location)
		kind++;
	switch (kind) {
	case DW_LLE_base_addressx:
		walk->base = unit_address(unit, reader_uleb(reader));
		return STEP_AGAIN;
	case DW_LLE_base_address:
		walk->base = reader_uint(reader, unit->encoding.address_size);
		return STEP_AGAIN;
	case DW_LLE_default_location:
		reader_skip(reader, reader_uleb(reader));
		return STEP_AGAIN;
	case DW_LLE_startx_endx:
		entry->low = unit_address(unit, reader_uleb(reader));
		entry->high = unit_address(unit, reader_uleb(reader));
		return STEP_ENTRY;
	case DW_LLE_startx_length:
		entry->low = unit_address(unit, reader_uleb(reader));
		entry->high =
			entry->low + (walk->format == LIST_SPLIT_PAIRS ? reader_uint(reader, 4)
								       : reader_uleb(reader));
		return STEP_ENTRY;
	case DW_LLE_offset_pair:
		entry->low = walk->base + reader_uleb(reader);
		entry->high = walk->base + reader_uleb(reader);
		return STEP_ENTRY;
	case DW_LLE_start_end:
		entry->low = reader_uint(reader, unit->encoding.address_size);
		entry->high = reader_uint(reader, unit->encoding.address_size);
		return STEP_ENTRY;
	case DW_LLE_start_length:
		entry->low = reader_uint(reader, unit->encoding.address_size);
		entry->high = entry->low + reader_uleb(reader);
		return STEP_ENTRY;
	default:
		return STEP_STOP;
	}
}

bool list_next(struct list_walk *walk, struct list_entry *entry)
{
	if (walk->format == LIST_SINGLE) {
		*entry = walk->single;
		walk->format = LIST_ENDED;
		return true;
	}
	*entry = (struct list_entry){ 0 };
	enum step step = walk->format == LIST_ENDED ? STEP_STOP : STEP_AGAIN;
	while (step == STEP_AGAIN && !walk->entries.failed)
		step = walk->format == LIST_PAIRS ? read_pair(walk, entry)
						  : read_tagged(walk, entry);
	if (step == STEP_ENTRY && walk->has_expressions) {
		uint64_t size = walk->format == LIST_TAGGED ? reader_uleb(&walk->entries)
							    : reader_uint(&walk->entries, 2);
		entry->expression = reader_bytes(&walk->entries, size);
	}
	if (step == STEP_ENTRY && walk->has_views) {
		entry->low_view = (uint32_t)reader_uleb(&walk->views);
		entry->high_view = (uint32_t)reader_uleb(&walk->views);
	}
	if (step == STEP_ENTRY && !walk->entries.failed)
		return true;
	walk->format = LIST_ENDED;
	return false;
}

static bool entry_covers(const struct list_walk *walk, const struct list_entry *entry,
			 uint64_t address, uint32_t view)
{
	if (!walk->has_views)
		view = VIEW_LAST;
	return (entry->low < address || (entry->low == address && entry->low_view <= view)) &&
	       (address < entry->high || (address == entry->high && view < entry->high_view));
}

bool die_location_at(const struct die *die, unsigned name, uint64_t address, uint32_t view,
		     struct list_entry *entry)
{
	for (struct list_walk walk = die_locations(die, name); list_next(&walk, entry);)
		if (entry_covers(&walk, entry, address, view))
			return true;
	return false;
}

bool die_has_address(const struct die *die, uint64_t address)
{
	struct list_entry range;
	for (struct list_walk walk = die_ranges(die); list_next(&walk, &range);)
		if (range.low <= address && address < range.high)
			return true;
	return false;
}

bool die_entry(const struct die *die, uint64_t *address, uint32_t *view)
{
	bool is_inlined = die_tag(die) == DW_TAG_inlined_subroutine;
	struct attribute attribute;
	bool has_entry = die_own_attribute(die, DW_AT_entry_pc, &attribute);
	*view = is_inlined && !has_entry ? VIEW_LAST : 0;
	*address = 0;
	if (!has_entry || form_is_constant(attribute.value.form)) {
		/* Compilers list the range that holds the entry first. */
		struct list_walk walk = die_ranges(die);
		struct list_entry first;
		if (!list_next(&walk, &first))
			return false;
		*address = first.low + (has_entry ? attribute.value.number : 0);
	} else {
		*address = attribute_address(&attribute);
	}
	if (has_entry && die_own_attribute(die, DW_AT_GNU_entry_view, &attribute))
		*view = (uint32_t)attribute.value.number;
	return true;
}
