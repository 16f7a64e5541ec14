#include "dwarf/read/source_position.h"

#include "dwarf/read/line_table.h"
#include "dwarf/read/lists.h"

static struct source_position position_of(const struct die *die, unsigned file, unsigned line)
{
	struct source_position position = { .line = (unsigned)die_number(die, line, 0) };
	struct attribute attribute;
	if (die_attribute(die, file, &attribute))
		position.path = unit_file(attribute.unit, attribute.value.number);
	return position;
}

/*
 * Go before 1.20 gives a function no line. Its first parameter has one, and so has its first
 * instruction, though in a function without a prologue that is the first statement's.
 */
static struct source_position position_of_go_function(const struct die *die, const char *path)
{
	struct die child;
	if (path && die_child(die, &child) && die_tag(&child) == DW_TAG_formal_parameter)
		return (struct source_position){ path,
						 (unsigned)die_number(&child, DW_AT_decl_line, 0) };
	uint64_t entry;
	uint32_t view;
	g_autoptr(GArray) rows = die_entry(die, &entry, &view) ? unit_lines(die->unit) : NULL;
	const struct line_row *row = rows ? line_row_at(rows, entry) : NULL;
	return row ? (struct source_position){ unit_file(die->unit, row->file), row->line }
		   : (struct source_position){ path };
}

/* Later versions give a function that is also inlined no file. Its own first line shows which. */
static const char *file_of_go_function(const struct die *die, unsigned declared)
{
	g_autoptr(GArray) rows = unit_lines(die->unit);
	const struct line_row *all = (const void *)rows->data, *best = NULL;
	struct list_entry range;
	for (struct list_walk walk = die_ranges(die); list_next(&walk, &range);)
		for (const struct line_row *row = line_row_at(rows, range.low);
		     row && row < all + rows->len && row->address < range.high; row++)
			if (row->line >= declared && (!best || row->line < best->line))
				best = row;
	return best ? unit_file(die->unit, best->file) : NULL;
}

struct source_position die_declared_at(const struct die *die)
{
	struct source_position position = position_of(die, DW_AT_decl_file, DW_AT_decl_line);
	if (!position.line && die->unit->language == DW_LANG_Go &&
	    die_tag(die) == DW_TAG_subprogram)
		return position_of_go_function(die, position.path);
	if (position.line && !position.path && die->unit->language == DW_LANG_Go &&
	    (die_tag(die) == DW_TAG_subprogram || die_tag(die) == DW_TAG_inlined_subroutine))
		position.path = file_of_go_function(die, position.line);
	return position;
}

struct source_position die_called_at(const struct die *die)
{
	return position_of(die, DW_AT_call_file, DW_AT_call_line);
}
