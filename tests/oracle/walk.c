/*
 * A plain libdw walk over the units of a file, to hold kp's index against.
 *
 *   walk lines FILE N      "ADDRESS LINE PATH" for each row that starts a statement
 *   walk functions FILE N  "body|inlined|part ADDRESS NAME" for each function with code
 *   walk ranges FILE N     "OFFSET LOW HIGH" for each address range of each entry
 *
 * It takes every Nth unit. In a module, addresses are those that libdwfl invents.
 */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_lines(Dwarf_Die *unit)
{
	Dwarf_Lines *lines;
	size_t count;

	if (dwarf_getsrclines(unit, &lines, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(lines, i);
		Dwarf_Addr address;
		bool statement, end;
		int line;

		dwarf_lineaddr(row, &address);
		dwarf_lineno(row, &line);
		dwarf_linebeginstatement(row, &statement);
		dwarf_lineendsequence(row, &end);
		if (statement && !end && line)
			printf("%" PRIx64 " %d %s\n", address, line,
			       dwarf_linesrc(row, NULL, NULL));
	}
}

static void print_function(Dwarf_Die *die, const char *kind)
{
	const char *name = dwarf_diename(die);
	Dwarf_Addr entry, base, end;

	if (name && (!dwarf_entrypc(die, &entry) || dwarf_ranges(die, 0, &base, &entry, &end) > 0))
		printf("%s %" PRIx64 " %s\n", kind, entry, name);
}

/* GCC writes the part that it split off a function as a call from the function's own name. */
static bool is_part(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word called = 0, called_column = 0;
	int line = 0, column = 0;

	dwarf_formudata(dwarf_attr(die, DW_AT_call_line, &attribute), &called);
	dwarf_formudata(dwarf_attr(die, DW_AT_call_column, &attribute), &called_column);
	dwarf_decl_line(die, &line);
	dwarf_decl_column(die, &column);
	return !called || (called == (Dwarf_Word)line && called_column == (Dwarf_Word)column);
}

static void print_functions(Dwarf_Die *parent)
{
	Dwarf_Die die;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		if (dwarf_tag(&die) == DW_TAG_subprogram)
			print_function(&die, "body");
		else if (dwarf_tag(&die) == DW_TAG_inlined_subroutine)
			print_function(&die, is_part(&die) ? "part" : "inlined");
		print_functions(&die);
	}
}

static void print_ranges(Dwarf_Die *parent)
{
	Dwarf_Die die;
	Dwarf_Addr base, low, high;

	for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
		for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &low, &high)) > 0;)
			printf("%" PRIx64 " %" PRIx64 " %" PRIx64 "\n", dwarf_dieoffset(&die), low,
			       high);
		print_ranges(&die);
	}
}

int main(int argc, char **argv)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo,
						  .section_address = dwfl_offline_section_address };
	Dwfl *session = dwfl_begin(&callbacks);
	Dwfl_Module *file = argc == 4 ? dwfl_report_offline(session, "", argv[2], -1) : NULL;
	Dwarf_Addr bias;
	Dwarf *dwarf = file ? dwfl_module_getdwarf(file, &bias) : NULL;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	if (!dwarf) {
		fprintf(stderr,
			"usage: walk lines|functions|ranges FILE N, where FILE has DWARF\n");
		return 1;
	}
	for (int n = 0; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL); n++) {
		if (n % atoi(argv[3]))
			continue;
		if (!strcmp(argv[1], "lines"))
			print_lines(&die);
		else if (!strcmp(argv[1], "ranges"))
			print_ranges(&die);
		else
			print_functions(&die);
	}
	dwfl_end(session);
	return 0;
}
