#include "dwarf/read/line_table.h"

#include "base/error.h"
#include "dwarf/read/late_start.h"

enum {
	ROWS_MOST = 8 << 20
};

struct machine {
	const struct line_header *header;
	struct reader program;
	struct line_row row;
	bool is_dropped; /* The linker threw this sequence's code away. */
	GArray *rows;
	guint count;
};

static void start_sequence(struct machine *machine)
{
	machine->row = (struct line_row){ .line = 1, .file = 1 };
	machine->row.flags = machine->header->default_is_statement ? ROW_STATEMENT : 0;
}

static void advance(struct machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->header->instruction_length;
	if (instructions)
		machine->row.view = 0;
}

static void emit(struct machine *machine)
{
	if (machine->count == machine->rows->len)
		g_array_set_size(machine->rows, machine->count * 2 + 256);
	if (!machine->is_dropped)
		g_array_index(machine->rows, struct line_row, machine->count++) = machine->row;
	machine->row.view++;
	machine->row.flags &= ~ROW_PROLOGUE_END;
}

static void run_extended(struct machine *machine)
{
	uint64_t length = reader_uleb(&machine->program);
	struct reader operands = reader_start(reader_bytes(&machine->program, length), 0);
	unsigned opcode = reader_u8(&operands);
	if (opcode == DW_LNE_end_sequence) {
		machine->row.flags = ROW_SEQUENCE_END;
		emit(machine);
		start_sequence(machine);
	} else if (opcode == DW_LNE_set_address) {
		machine->row.address = reader_uint(&operands, reader_left(&operands));
		machine->row.view = 0;
		machine->is_dropped = !machine->row.address;
	}
}

static void run_standard(struct machine *machine, unsigned opcode)
{
	const struct line_header *header = machine->header;
	struct reader *program = &machine->program;
	struct line_row *row = &machine->row;
	switch (opcode) {
	case DW_LNS_copy:
		emit(machine);
		break;
	case DW_LNS_advance_pc:
		advance(machine, reader_uleb(program));
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)reader_sleb(program);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)reader_uleb(program);
		break;
	case DW_LNS_set_column:
		row->column = (uint16_t)reader_uleb(program);
		break;
	case DW_LNS_negate_stmt:
		row->flags ^= ROW_STATEMENT;
		break;
	case DW_LNS_const_add_pc:
		advance(machine, (255U - header->opcode_base) / header->line_range);
		break;
	case DW_LNS_fixed_advance_pc: /* Leaves the view alone, by definition. */
		row->address += reader_uint(program, 2);
		break;
	case DW_LNS_set_prologue_end:
		row->flags |= ROW_PROLOGUE_END;
		break;
	default:
		for (unsigned i = 0; i < header->operand_counts.data[opcode - 1]; i++)
			reader_uleb(program);
	}
}

static GArray *decode(const struct unit *unit)
{
	struct line_header header;
	struct machine machine = { &header,
				   .rows = g_array_new(FALSE, FALSE, sizeof(machine.row)) };
	if (!line_header_read(unit, &header))
		return machine.rows;
	machine.program = header.program;
	start_sequence(&machine);
	while (reader_left(&machine.program) && machine.count < ROWS_MOST) {
		unsigned opcode = reader_u8(&machine.program);
		if (opcode >= header.opcode_base) {
			opcode -= header.opcode_base;
			advance(&machine, opcode / header.line_range);
			machine.row.line +=
				(uint32_t)(header.line_base + (int)(opcode % header.line_range));
			emit(&machine);
		} else if (opcode) {
			run_standard(&machine, opcode);
		} else {
			run_extended(&machine);
		}
	}
	if (machine.count == ROWS_MOST && !unit->set->first_error)
		error_set(&unit->set->first_error, ERROR_LIMIT,
			  "a line table in %s has more than %d rows",
			  elf_file_path(unit->set->sections->file), ROWS_MOST);
	return g_array_set_size(machine.rows, machine.count);
}

/* Gives the padding of each function to its first row. */
static void undo_late_starts(const struct unit_set *set, GArray *rows)
{
	struct line_row *all = (void *)rows->data;
	for (guint i = 0; set->symbols && i < rows->len; i++) {
		if (all[i].view || all[i].flags & ROW_SEQUENCE_END)
			continue;
		uint64_t start = late_start_undo(set, all[i].address);
		if (!i || all[i - 1].flags & ROW_SEQUENCE_END || all[i - 1].address < start)
			all[i].address = start;
	}
}

GArray *unit_lines(struct unit *unit)
{
	struct unit_set *set = unit->set;
	for (size_t i = 0; i < UNIT_LINE_TABLES_KEPT; i++)
		if (set->line_tables[i].rows && set->line_tables[i].unit == unit->number)
			return g_array_ref(set->line_tables[i].rows);
	unsigned slot = set->next_line_table++ % UNIT_LINE_TABLES_KEPT;
	g_clear_pointer(&set->line_tables[slot].rows, g_array_unref);
	set->line_tables[slot].unit = unit->number;
	set->line_tables[slot].rows = decode(unit);
	undo_late_starts(set, set->line_tables[slot].rows);
	return g_array_ref(set->line_tables[slot].rows);
}

const struct line_row *line_row_at(const GArray *rows, uint64_t address)
{
	const struct line_row *all = (const void *)rows->data;
	for (guint i = 0; i + 1 < rows->len; i++)
		if (all[i].address <= address && address < all[i + 1].address &&
		    !(all[i].flags & ROW_SEQUENCE_END))
			return &all[i];
	return NULL;
}
