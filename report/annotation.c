#include "report/annotation.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/similar.h"
#include "base/text.h"
#include "elf/relocations.h"
#include "symbols/source_lines.h"

static void free_annotation(void *data)
{
	struct annotation *function = data;
	g_hash_table_unref(function->hits);
	g_clear_pointer(&function->instructions, g_array_unref);
	g_clear_pointer(&function->lines, g_ptr_array_unref);
	g_free(function);
}

static guint hash_annotation(const void *key)
{
	return g_direct_hash(((const struct annotation *)key)->function);
}

static gboolean is_same_annotation(const void *left, const void *right)
{
	const struct annotation *a = left;
	const struct annotation *b = right;
	return a->function == b->function && a->event == b->event;
}

static int compare_annotations(const void *left, const void *right)
{
	const struct annotation *a = *(struct annotation *const *)left;
	const struct annotation *b = *(struct annotation *const *)right;
	if (a->event != b->event)
		return a->event->index < b->event->index ? -1 : 1;
	return (a->weight.period < b->weight.period) - (a->weight.period > b->weight.period);
}

static void add_hit(GPtrArray *list, GHashTable *known, struct hit *hit)
{
	const struct frame *frame = hit_frame(hit);
	struct annotation wanted = { hit->event, frame->function, frame->offset - frame->distance };
	struct annotation *function = g_hash_table_lookup(known, &wanted);
	if (!function) {
		function = g_memdup2(&wanted, sizeof(wanted));
		function->hits = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		g_hash_table_add(known, function);
		g_ptr_array_add(list, function);
	}
	/* An x86 kprobe reports the address past its one-byte breakpoint. */
	const struct tracepoint *format = hit->event->tracepoint;
	uint64_t distance = frame->distance;
	if (format && format->is_probe && !format->is_return && frame->binary->in_kernel &&
	    format->field_count > format->common_count &&
	    trace_field_read(&format->fields[format->common_count], hit->sample.raw, 0).number +
			    1 ==
		    frame->ip)
		distance -= distance > 0;
	struct weight *weight = g_hash_table_lookup(function->hits, GSIZE_TO_POINTER(distance));
	if (!weight) {
		weight = g_new0(struct weight, 1);
		g_hash_table_insert(function->hits, GSIZE_TO_POINTER(distance), weight);
	}
	weight_add(weight, (struct weight){ hit->sample.period, 1 });
	weight_add(&function->weight, (struct weight){ hit->sample.period, 1 });
}

/* "parse" also means the compiler's "parse.isra.0" and "parse.cold". */
static bool is_called(const struct function *function, const char *name)
{
	return g_str_has_prefix(function->name, name) && strchr(".", function->name[strlen(name)]);
}

static bool keep_named(GPtrArray *list, const char *name, GError **error)
{
	struct similar similar = similar_start(name);
	for (guint i = list->len; i--;) {
		const struct function *function = ((struct annotation *)list->pdata[i])->function;
		if (is_called(function, name))
			continue;
		similar_offer(&similar, function->name);
		g_ptr_array_remove_index_fast(list, i);
	}
	if (list->len)
		return true;
	error_set(error, ERROR_NOT_FOUND, "no sample fell in a function called '%s'", name);
	similar_hint(&similar, "", error);
	return error_hint(error, "To see where they fell: kp report -s symbol");
}

GPtrArray *annotations_collect(replay *source, const char *name, GError **error)
{
	g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(free_annotation);
	g_autoptr(GHashTable) known = g_hash_table_new(hash_annotation, is_same_annotation);
	g_autofree uint64_t *periods = g_new0(uint64_t, RECORDED_EVENTS_MOST);
	for (struct hit *hit; (hit = replay_next(source));) {
		if (hit->kind <= HIT_LEFT_OUT)
			periods[hit->event->index] += hit->sample.period;
		if (hit->kind == HIT_SAMPLE && hit_frame(hit)->function)
			add_hit(list, known, hit);
	}
	if (name && !keep_named(list, name, error))
		return NULL;
	for (guint i = 0; i < list->len; i++) {
		struct annotation *function = list->pdata[i];
		function->event_period = periods[function->event->index];
	}
	g_ptr_array_sort(list, compare_annotations);
	return g_steal_pointer(&list);
}

static bool find_code(const struct annotation *function, struct code *code, GError **error)
{
	struct binary *binary = function->function->binary;
	const char *name = function->function->name;
	if (!binary_image(binary)) {
		error_set(error, binary->no_image->code, "cannot show the code of %s: %.*s", name,
			  (int)strcspn(binary->no_image->message, "\n"), binary->no_image->message);
		return error_hint(
			error, binary->kind == BINARY_KERNEL
				       ? "Install the kernel's debug package, or give -k VMLINUX."
				       : "Point --symfs at the recorded files.");
	}
	elf_file *file = binary->image->code;
	code->machine = elf_file_header(file)->e_machine;
	if (binary_address(binary, function->start, &code->address))
		code->bytes = elf_file_bytes_at(file, code->address);
	if (function->function->size)
		code->bytes.size = MIN(code->bytes.size, function->function->size);
	return code->bytes.size ||
	       error_set(error, ERROR_NOT_FOUND, "cannot show the code of %s: %s does not hold it",
			 name, elf_file_path(file));
}

/* A module's references to other sections are not filled in: their symbols, by address. */
static GHashTable *read_relocations(elf_file *file, const struct code *code)
{
	GHashTable *names = g_hash_table_new(NULL, NULL);
	const struct elf_section *text = elf_file_section_at(file, code->address);
	g_autofree char *name = g_strconcat(".rela", text->name, NULL);
	const struct elf_section *section = elf_file_section_named(file, name);
	if (elf_file_header(file)->e_type != ET_REL || !section)
		return names;
	struct relocation_walk walk = relocations_of(elf_file_handle(file), section);
	for (struct relocation entry; relocation_next(&walk, &entry);) {
		const struct elf_section *home = elf_file_section(file, entry.symbol.st_shndx);
		const char *target = entry.symbol.st_name || !home
					     ? relocation_symbol_name(&walk, &entry)
					     : home->name;
		if (target && *target)
			g_hash_table_insert(names, GSIZE_TO_POINTER(text->address + entry.place),
					    (char *)target);
	}
	return names;
}

static char *name_relocated(GHashTable *relocations, const struct instruction *instruction)
{
	for (unsigned byte = 0; byte < instruction->size; byte++) {
		const char *name = g_hash_table_lookup(
			relocations, GSIZE_TO_POINTER(instruction->address + byte));
		if (name)
			return text_printable(name);
	}
	return NULL;
}

static char *name_operand(const struct annotation *function, const struct code *code,
			  const struct instruction *instruction)
{
	struct binary *binary = function->function->binary;
	uint64_t address = instruction->has_target ? instruction->target : instruction->memory;
	uint64_t distance = address - code->address;
	const struct function *named = NULL;
	if (!address)
		return NULL;
	if (instruction->has_target && distance < code->bytes.size)
		named = function->function;
	else if (binary->kind == BINARY_KERNEL)
		named = binary_function(binary, address - binary->image_shift, &distance);
	else if (binary->kind == BINARY_PROGRAM)
		named = binary_function_at(binary, address, &distance);
	if (!named)
		return NULL;
	return distance ? g_strdup_printf("%s+0x%" PRIx64, named->name, distance)
			: g_strdup(named->name);
}

static void free_line(void *line)
{
	g_free(((struct annotated_line *)line)->text);
	g_free(line);
}

static void clear_instruction(void *instruction)
{
	g_free(((struct annotated_instruction *)instruction)->note);
}

/* @files holds the lines of each path that was asked for; none if it cannot be read. */
static char *read_line(struct binary *binary, GHashTable *files, struct source_position position)
{
	GStrv lines = g_hash_table_lookup(files, position.path);
	if (!lines) {
		g_autofree char *path = image_find_source(
			binary->image, &binary->set->options->search, position.path, NULL, NULL);
		g_autofree char *text = NULL;
		lines = g_strsplit(path && g_file_get_contents(path, &text, NULL, NULL) ? text : "",
				   "\n", 0);
		g_hash_table_insert(files, (char *)position.path, lines);
	}
	if (position.line - 1 >= g_strv_length(lines))
		return NULL;
	return text_printable(g_strstrip(g_strdelimit(lines[position.line - 1], "\t", ' ')));
}

static struct annotated_line *find_line(struct annotation *function, GHashTable *files,
					uint64_t offset)
{
	struct binary *binary = function->function->binary;
	struct source_position position = binary_position(binary, offset);
	if (!position.path)
		return NULL;
	for (guint i = function->lines->len; i--;) {
		struct annotated_line *line = function->lines->pdata[i];
		if (line->position.line == position.line &&
		    g_str_equal(line->position.path, position.path))
			return line;
	}
	struct annotated_line line = { position, read_line(binary, files, position) };
	g_ptr_array_add(function->lines, g_memdup2(&line, sizeof(line)));
	return function->lines->pdata[function->lines->len - 1];
}

static int compare_lines(const void *left, const void *right)
{
	uint64_t a = (*(struct annotated_line *const *)left)->weight.period;
	uint64_t b = (*(struct annotated_line *const *)right)->weight.period;
	return (a < b) - (a > b);
}

bool annotation_decode(struct annotation *function, GError **error)
{
	struct code code = { 0 };
	g_autoptr(GArray) decoded =
		find_code(function, &code, error) ? instruction_decode_all(&code, error) : NULL;
	if (!decoded)
		return false;
	g_autoptr(GHashTable) files =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_strfreev);
	g_autoptr(GHashTable) relocations =
		read_relocations(function->function->binary->image->code, &code);
	function->lines = g_ptr_array_new_with_free_func(free_line);
	function->instructions = g_array_new(false, false, sizeof(struct annotated_instruction));
	g_array_set_clear_func(function->instructions, clear_instruction);
	for (guint i = 0; i < decoded->len; i++) {
		const struct instruction *instruction =
			&g_array_index(decoded, struct instruction, i);
		uint64_t distance = instruction->address - code.address;
		struct annotated_line *line =
			find_line(function, files, function->start + distance);
		struct annotated_instruction entry = { *instruction,
						       name_relocated(relocations, instruction),
						       line };
		if (!entry.note)
			entry.note = name_operand(function, &code, instruction);
		for (unsigned byte = 0; byte < instruction->size; byte++) {
			const struct weight *weight = g_hash_table_lookup(
				function->hits, GSIZE_TO_POINTER(distance + byte));
			if (weight)
				weight_add(&entry.weight, *weight);
		}
		if (line)
			weight_add(&line->weight, entry.weight);
		g_array_append_val(function->instructions, entry);
	}
	g_ptr_array_sort(function->lines, compare_lines);
	return true;
}
