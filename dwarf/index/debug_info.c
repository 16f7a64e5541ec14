#include "dwarf/index/debug_info.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "dwarf/index/index_build.h"
#include "dwarf/index/keyed_symbols.h"
#include "dwarf/location/call_frames.h"
#include "dwarf/read/late_start.h"
#include "dwarf/read/line_table.h"
#include "dwarf/read/unit_set.h"

enum {
	MAPPED_BYTES_MOST = 28 << 20
};

struct debug_info {
	const struct arch *arch;
	elf_file *code;
	struct debug_sections sections;
	struct debug_sections shared;
	struct debug_index index;
	const struct index_store *store;
	char *folder;	      /* Its name there; or NULL. */
	struct index_key key; /* Working it out can take a checksum of the file. */
	symbol_table *symbols;
	symbol_table *type_names;
	struct unit_set *units;
	struct call_frames *frames;
	dead_ends *dead_ends;
	GHashTable *thunks;
	kernel_text *kernel_text;
	struct kept_body kept;
	GError *damage;
	struct bytes mapped_index; /* Empty unless the index is a mapped file. */
	int memory_status;	   /* /proc/self/statm, once it is needed. */
	long faults;
};

static bool load_sections(debug_info *info, GError **error)
{
	for (enum debug_section i = 0; i < SECTION_COUNT; i++) {
		info->sections.data[i] = info->index.tables[TABLE_SECTIONS + i];
		info->shared.data[i] = info->index.tables[TABLE_SHARED_SECTIONS + i];
	}
	return debug_sections_load(&info->sections, "", error) &&
	       (!info->shared.file || debug_sections_load(&info->shared, "", error));
}

static bool load_symbols(debug_info *info)
{
	struct bytes table = info->index.tables[TABLE_SYMBOLS];
	g_autoptr(GBytes) bytes = g_bytes_new_static(table.data, table.size);
	info->symbols = symbol_table_from_bytes(bytes);
	return info->symbols;
}

static bool load_index(debug_info *info, const struct index_store *store,
		       const struct index_key *key)
{
	g_autoptr(GBytes) bytes =
		store && info->folder ? store->load(info->folder, INDEX_NAME) : NULL;
	if (bytes && index_load(&info->index, bytes, key) && load_symbols(info)) {
		if (store->maps_files)
			info->mapped_index.data = g_bytes_get_data(bytes, &info->mapped_index.size);
		return true;
	}
	index_clear(&info->index);
	return false;
}

/* What is missing today, such as a .dwo file, may be there next time. */
static void save(const debug_info *info, const char *name, const struct bytes *pieces, size_t count)
{
	bool lacks_shared = !info->shared.file && elf_file_shared_link(info->sections.file, NULL);
	g_autoptr(GError) error = NULL;
	if (info->store && info->folder && !info->damage && !lacks_shared &&
	    !info->store->save(info->folder, name, pieces, count, &error))
		log_verbose("The index is not kept: %s", error->message);
}

static void build_index(debug_info *info, const struct index_key *key)
{
	log_verbose("Indexing %s", elf_file_path(info->sections.file));
	index_build(&info->index, info->code, &info->sections, &info->shared, &info->damage);
	load_symbols(info);
	struct index_header header;
	g_autoptr(GArray) pieces = index_pieces(&info->index, key, &header);
	save(info, INDEX_NAME, (const void *)pieces->data, pieces->len);
}

static struct unit_set *units_of(const debug_info *info, const struct debug_sections *sections,
				 enum index_table table, struct unit_set *shared)
{
	struct bytes offsets = info->index.tables[table];
	return unit_set_new(sections, (const void *)offsets.data,
			    (uint32_t)(offsets.size / sizeof(uint64_t)), shared);
}

debug_info *debug_info_open(elf_file *code, elf_file *debug, elf_file *shared,
			    const struct index_store *store, GError **error)
{
	g_autoptr(debug_info) info = g_new0(debug_info, 1);
	info->code = code;
	info->store = store;
	info->folder = index_folder_of(debug);
	info->memory_status = -1;
	info->sections.file = debug;
	info->sections.program = code ? elf_file_path(code) : NULL;
	info->shared.file = shared;
	info->arch = arch_of_file(debug, error);
	if (!info->arch)
		return NULL;
	info->key = index_key_of(debug);
	bool is_loaded = load_index(info, store, &info->key);
	if (!load_sections(info, error))
		return NULL;
	if (!is_loaded)
		build_index(info, &info->key);
	info->units =
		units_of(info, &info->sections, TABLE_UNITS,
			 shared ? units_of(info, &info->shared, TABLE_SHARED_UNITS, NULL) : NULL);
	if (info->arch == &arch_arm64) {
		info->units->code = code;
		info->units->symbols = info->symbols;
	}
	return g_steal_pointer(&info);
}

void debug_info_free(debug_info *info)
{
	if (!info)
		return;
	if (info->memory_status >= 0)
		close(info->memory_status);
	g_clear_pointer(&info->kept.body, info->kept.free_body);
	dead_ends_free(info->dead_ends);
	g_clear_pointer(&info->thunks, g_hash_table_unref);
	kernel_text_free(info->kernel_text);
	call_frames_free(info->frames);
	unit_set_free(info->units);
	symbol_table_free(info->symbols);
	symbol_table_free(info->type_names);
	index_clear(&info->index);
	g_clear_error(&info->damage);
	g_free(info->folder);
	g_free(info);
}

const struct arch *debug_info_arch(const debug_info *info)
{
	return info->arch;
}

elf_file *debug_info_code(const debug_info *info)
{
	return info->code;
}

const symbol_table *debug_info_symbols(const debug_info *info)
{
	return info->symbols;
}

static symbol_table *load_type_names(const debug_info *info, const struct index_key *key)
{
	g_autoptr(GBytes) stored = info->store && info->folder
					   ? info->store->load(info->folder, TYPE_NAMES_NAME)
					   : NULL;
	return keyed_symbols_read(stored, key);
}

const symbol_table *debug_info_type_names(debug_info *info,
					  symbol_table *(*build)(debug_info *info))
{
	if (!info->type_names)
		info->type_names = load_type_names(info, &info->key);
	if (info->type_names)
		return info->type_names;
	info->type_names = build(info);
	struct bytes pieces[KEYED_SYMBOLS_PIECES];
	keyed_symbols_pieces(info->type_names, &info->key, pieces);
	save(info, TYPE_NAMES_NAME, pieces, G_N_ELEMENTS(pieces));
	return info->type_names;
}

const struct debug_index *debug_info_index(const debug_info *info)
{
	return &info->index;
}

struct unit_set *debug_info_units(const debug_info *info)
{
	return info->units;
}

struct call_frames *debug_info_frames(debug_info *info)
{
	if (!info->frames)
		info->frames = call_frames_new(info->code, &info->sections, &info->index);
	return info->frames;
}

dead_ends *debug_info_dead_ends(debug_info *info)
{
	if (!info->dead_ends)
		info->dead_ends = dead_ends_new(info->code, info->symbols);
	return info->dead_ends;
}

GHashTable *debug_info_thunks(debug_info *info)
{
	if (!info->thunks)
		info->thunks =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return info->thunks;
}

kernel_text *debug_info_kernel_text(debug_info *info)
{
	if (!info->kernel_text)
		info->kernel_text = kernel_text_new(info->code, info->sections.file, info->symbols);
	return info->kernel_text;
}

struct kept_body *debug_info_kept_body(debug_info *info)
{
	return &info->kept;
}

const GError *debug_info_damage(const debug_info *info)
{
	return info->damage ? info->damage : info->units->first_error;
}

bool debug_info_function_at(debug_info *info, uint64_t address, struct die *function)
{
	const struct index_range *range = index_range_at(&info->index, TABLE_RANGES, address);
	uint64_t later = range ? address : late_start_skip(info->code, address);
	if (later != address && late_start_undo(info->units, later) <= address)
		range = index_range_at(&info->index, TABLE_RANGES, later);
	return range && die_at(unit_set_get(info->units, range->unit), range->die, function);
}

struct source_position debug_info_position(debug_info *info, uint64_t address)
{
	struct die function;
	if (!debug_info_function_at(info, address, &function))
		return (struct source_position){ 0 };
	g_autoptr(GArray) rows = unit_lines(function.unit);
	const struct line_row *row = line_row_at(rows, address);
	if (!row)
		return (struct source_position){ 0 };
	return (struct source_position){ unit_file(function.unit, row->file), row->line };
}

/* One fault can map megabytes, so only the kernel knows how much is mapped. */
static bool has_mapped_much(debug_info *info)
{
	struct rusage usage;
	if (getrusage(RUSAGE_SELF, &usage) || usage.ru_minflt + usage.ru_majflt == info->faults)
		return false;
	info->faults = usage.ru_minflt + usage.ru_majflt;
	if (info->memory_status < 0)
		info->memory_status = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	char text[128] = "";
	char *field = text;
	uint64_t pages = 0;
	if (pread(info->memory_status, text, sizeof(text) - 1, 0) > 0)
		for (int i = 0; i < 3; i++)
			pages = g_ascii_strtoull(field, &field, 10);
	return pages * (uint64_t)getpagesize() > MAPPED_BYTES_MOST;
}

void debug_info_shed_pages(debug_info *info)
{
	if (!has_mapped_much(info))
		return;
	elf_file_release(info->sections.file, elf_file_image(info->sections.file));
	if (info->mapped_index.size)
		madvise((void *)info->mapped_index.data, info->mapped_index.size, MADV_DONTNEED);
}
