#include "buildid-cache/markers.h"

#include <unistd.h>

#include "base/log.h"
#include "buildid-cache/probes_file.h"
#include "elf/file_symbols.h"
#include "elf/sdt.h"
#include "elf/sdt_operand.h"
#include "tracefs/definition.h"
#include "tracefs/name.h"

struct marked_file {
	const char *origin;
	elf_file *file;
	elf_file *debug;
	symbol_table *symbols; /* Read on first use. */
};

/* As in perf, an operand that cannot be fetched leaves a gap in the numbers. */
static bool add_operands(struct marked_file *marked, const struct sdt_note *note, probe_def *def)
{
	unsigned machine = elf_file_header(marked->file)->e_machine;
	g_autoptr(GArray) operands = sdt_operands_parse(machine, note->arguments, NULL);
	for (guint i = 0; operands && i < operands->len; i++) {
		const struct sdt_operand *operand = &g_array_index(operands, struct sdt_operand, i);
		if (operand->kind == SDT_SYMBOL && !marked->symbols)
			marked->symbols = symbol_table_read(marked->file, marked->debug);
		g_autofree char *name = g_strdup_printf("arg%u", i + 1);
		g_autofree char *fetch =
			sdt_operand_fetch(operand, machine, marked->symbols, note->address, NULL);
		if (fetch)
			probe_def_add_argument(def, name, fetch, sdt_operand_type(operand));
	}
	return operands;
}

/* NULL for a site that perf could not use; one bad header would cost it the whole file. */
static char *site_line(struct marked_file *marked, const struct sdt_note *note)
{
	g_autoptr(probe_def) def = probe_def_new(PROBE_USER);
	def->group = g_strconcat("sdt_", note->provider, NULL);
	def->event = g_strdup(note->name);
	def->place.path = g_strdup(marked->origin);
	if (!name_check(NAME_EVENT, def->group, NULL) ||
	    !name_check(NAME_EVENT, def->event, NULL) ||
	    !elf_file_address_to_offset(marked->file, note->address, &def->place.offset) ||
	    (note->semaphore &&
	     !sdt_semaphore_offset(marked->file, note->semaphore, &def->place.ref_counter, NULL)) ||
	    !add_operands(marked, note, def))
		return NULL;
	g_autofree char *line = probe_def_format(def);
	return strlen(line) <= PROBES_FILE_MOST_LINE_BYTES ? g_steal_pointer(&line) : NULL;
}

static void add_markers(struct marked_file *marked, const GArray *notes, GPtrArray *records)
{
	g_autoptr(GHashTable) by_header = g_hash_table_new(g_str_hash, g_str_equal);
	for (guint i = 0; i < notes->len; i++) {
		const struct sdt_note *note = &g_array_index(notes, struct sdt_note, i);
		char *line = site_line(marked, note);
		if (!line) {
			log_verbose("Not recording a site of %s:%s for perf", note->provider,
				    note->name);
			continue;
		}
		g_autofree char *header =
			g_strdup_printf("sdt_%s:%s=%s", note->provider, note->name, note->name);
		struct probes_record *record = g_hash_table_lookup(by_header, header);
		if (!record) {
			record = probes_records_add(records, true, header);
			g_hash_table_insert(by_header, record->header, record);
		}
		g_ptr_array_add(record->lines, line);
	}
}

bool markers_record(const char *folder, const char *origin, elf_file *file, elf_file *debug,
		    bool refresh, GError **error)
{
	g_autoptr(GPtrArray) records = probes_file_read(folder, error);
	if (!records)
		return false;
	for (guint i = records->len; i-- > 0;) {
		if (!((const struct probes_record *)records->pdata[i])->is_marker)
			continue;
		if (!refresh)
			return true;
		g_ptr_array_remove_index(records, i);
	}
	g_autoptr(GArray) notes = sdt_notes_read(file, error);
	if (!notes)
		return false;
	guint saved = records->len;
	struct marked_file marked = { origin, file, debug };
	if (probes_file_takes_path(origin))
		add_markers(&marked, notes, records);
	else if (notes->len)
		log_verbose("perf cannot use the markers of a file called %s", origin);
	g_clear_pointer(&marked.symbols, symbol_table_free);

	g_autofree char *path = g_build_filename(folder, PROBES_FILE, NULL);
	bool unchanged = !refresh && records->len == saved && !access(path, F_OK);
	return unchanged || probes_file_write(folder, records, error);
}
