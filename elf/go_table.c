/*
 * After a header comes a list of (entry, offset of a record) in address order. A record has some
 * fixed fields and two arrays: the offsets of step tables, which give a number for each
 * instruction, and references to further data. The layouts are those of pcHeader, _func and
 * inlinedCall in Go's runtime package.
 */
#include "elf/go_table.h"

enum {
	MAGIC_HIGH_BYTES = 0xffffff,
	HEADER_BYTES = 8,
	FLAG_ASSEMBLY = 4,
	STEPS_INLINED_CALL = 2,
	/* Before Go 1.12, the place of the id held a small count. */
	MIN_WRAPPER_ID = 9,
	MAX_INLINED_WRAPPERS = 8,
};

/* The id of wrappers changes from release to release, but this function always has it. */
#define WRAPPER_EXAMPLE "runtime.deferreturn"

static bool has_short_entries(const struct go_table *table)
{
	return table->format == GO_FORMAT_1_18 || table->format == GO_FORMAT_1_20;
}

static unsigned entry_size(const struct go_table *table)
{
	return has_short_entries(table) ? sizeof(uint32_t) : table->pointer_size;
}

static uint64_t number_at(const struct go_table *table, uint64_t offset, size_t size)
{
	struct reader reader = reader_start(table->bytes, offset);
	return reader_uint(&reader, size);
}

static const char *name_at(const struct go_table *table, uint64_t offset)
{
	struct reader reader = reader_start(table->bytes, table->names + offset);
	return reader_string(&reader);
}

static uint64_t address_of(const symbol_table *symbols, const char *name)
{
	const struct symbol *symbol = symbol_table_find(symbols, name);
	return symbol ? symbol->address : 0;
}

static uint64_t entry_of(const struct go_table *table, uint64_t index)
{
	unsigned size = entry_size(table);
	return table->text + number_at(table, table->list + index * 2 * size, size);
}

static bool read_header(struct go_table *table, uint64_t text)
{
	struct reader reader = reader_start(table->bytes, 0);
	table->format = reader_u8(&reader);
	bool has_magic = reader_uint(&reader, 5) == MAGIC_HIGH_BYTES;
	table->instruction_unit = reader_u8(&reader);
	unsigned word = table->pointer_size = reader_u8(&reader);
	table->count = reader_uint(&reader, word);
	if (!has_magic || table->count > table->bytes.size)
		return false;
	if (table->format == GO_FORMAT_1_2) {
		table->list = HEADER_BYTES + word;
		return !reader.failed;
	}
	reader_skip(&reader, word); /* The number of files. */
	if (has_short_entries(table)) {
		reader_skip(&reader, word); /* The start of the code, which Go 1.26 leaves out. */
		table->text = text;
	}
	table->names = reader_uint(&reader, word);
	table->units = reader_uint(&reader, word);
	table->files = reader_uint(&reader, word);
	table->steps = reader_uint(&reader, word);
	table->list = table->records = reader_uint(&reader, word);
	return !reader.failed && (table->text || table->format == GO_FORMAT_1_16);
}

/* Tracebacks leave these out as they do wrappers, but they have work of their own. */
static bool only_hides(const char *name)
{
	static const char *const starts[] = { "runtime.call",
					      "runtime.deferreturn",
					      "runtime.deferCallSave",
					      "runtime.runOpenDeferFrame",
					      "runtime.gopanic",
					      "reflect.call",
					      "reflect.makeFuncStub",
					      "reflect.methodValueCall",
					      "type:",
					      "type.." };
	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
		if (g_str_has_prefix(name, starts[i]))
			return true;
	return false;
}

static bool is_package_initializer(const char *name)
{
	const char *slash = strrchr(name, '/');
	return !g_strcmp0(strchr(slash ? slash : name, '.'), ".init");
}

static bool read_record(const struct go_table *table, uint64_t index, struct go_function *function,
			uint8_t *id)
{
	unsigned size = entry_size(table);
	uint64_t record = number_at(table, table->list + (index * 2 + 1) * size, size);
	struct reader reader = reader_start(table->bytes, table->records + record);
	*function = (struct go_function){ .entry = table->text + reader_uint(&reader, size) };
	function->name = name_at(table, reader_uint(&reader, 4));
	function->argument_bytes = (int32_t)reader_int(&reader, 4);
	reader_skip(&reader, sizeof(uint32_t));
	function->stack_steps = (uint32_t)reader_uint(&reader, 4);
	function->file_steps = (uint32_t)reader_uint(&reader, 4);
	function->line_steps = (uint32_t)reader_uint(&reader, 4);
	function->step_table_count = (uint32_t)reader_uint(&reader, 4);
	if (table->format != GO_FORMAT_1_2)
		function->unit = (uint32_t)reader_uint(&reader, 4);
	reader_skip(&reader, table->format == GO_FORMAT_1_20 ? 4 : 0);
	*id = reader_u8(&reader);
	function->is_assembly = reader_uint(&reader, 2) & FLAG_ASSEMBLY;
	function->data_count = reader_u8(&reader);
	if (reader.failed || !function->name || function->entry != entry_of(table, index))
		return false;
	function->next_entry = entry_of(table, index + 1);
	function->arrays = (uint64_t)(reader.at - table->bytes.data);
	return true;
}

bool go_table_get(const struct go_table *table, uint64_t index, struct go_function *function)
{
	uint8_t id;
	if (index >= table->count || !read_record(table, index, function, &id))
		return false;
	function->is_wrapper = id && id == table->wrapper_id && !function->is_assembly &&
			       !only_hides(function->name) &&
			       !is_package_initializer(function->name);
	return true;
}

/* The list has one more entry than functions, for the end of the code. */
static uint64_t index_at(const struct go_table *table, uint64_t address)
{
	uint64_t low = 0;
	uint64_t high = table->count + 1;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (entry_of(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? low - 1 : table->count;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
	return go_table_get(table, index_at(table, address), function);
}

static uint8_t read_wrapper_id(const struct go_table *table, uint64_t index)
{
	struct go_function function;
	uint8_t id;
	bool is_read = index < table->count && read_record(table, index, &function, &id);
	return is_read && id >= MIN_WRAPPER_ID && g_str_equal(function.name, WRAPPER_EXAMPLE) ? id
											      : 0;
}

static bool start_table(struct go_table *table, elf_file *file, uint64_t address, uint64_t text)
{
	*table = (struct go_table){ .file = file, .address = address };
	if (!file || !address)
		return false;
	table->bytes = elf_file_bytes_at(file, address);
	return read_header(table, text);
}

const char *go_table_data_symbol(const struct go_table *table)
{
	return table->format == GO_FORMAT_1_20 ? "go:func.*" : "go.func.*";
}

bool go_table_open(struct go_table *table, elf_file *file, const symbol_table *symbols)
{
	uint64_t address = file ? address_of(symbols, "runtime.pclntab") : 0;
	if (!start_table(table, file, address, address ? address_of(symbols, "runtime.text") : 0))
		return false;
	table->function_data = address_of(symbols, go_table_data_symbol(table));
	table->wrapper_id =
		read_wrapper_id(table, index_at(table, address_of(symbols, WRAPPER_EXAMPLE)));
	return true;
}

bool go_table_open_at(struct go_table *table, elf_file *file, uint64_t address, uint64_t text)
{
	if (!start_table(table, file, address, text))
		return false;
	for (uint64_t i = 0; i < table->count && !table->wrapper_id; i++)
		table->wrapper_id = read_wrapper_id(table, i);
	return true;
}

/* A step table is pairs of a change in its number and the length of code that has that number. */
struct steps {
	struct reader reader;
	int64_t number;
	uint64_t end;
};

static struct steps steps_at(const struct go_table *table, const struct go_function *function,
			     uint64_t offset)
{
	struct steps steps = { .number = -1, .end = function->entry };
	if (offset)
		steps.reader = reader_start(table->bytes, table->steps + offset);
	return steps;
}

static struct steps inlined_call_steps(const struct go_table *table,
				       const struct go_function *function)
{
	uint64_t offset =
		number_at(table, function->arrays + STEPS_INLINED_CALL * sizeof(uint32_t), 4);
	return steps_at(table, function,
			function->step_table_count > STEPS_INLINED_CALL ? offset : 0);
}

static bool next_step(const struct go_table *table, const struct go_function *function,
		      struct steps *steps)
{
	uint32_t change = (uint32_t)reader_uleb(&steps->reader);
	if (!change && steps->end != function->entry)
		return false;
	steps->number += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
	steps->end += reader_uleb(&steps->reader) * table->instruction_unit;
	return !steps->reader.failed;
}

/* -1 if the table does not reach @address. */
static int64_t step_number(const struct go_table *table, const struct go_function *function,
			   struct steps steps, uint64_t address)
{
	while (next_step(table, function, &steps))
		if (address < steps.end)
			return steps.number;
	return -1;
}

uint64_t go_table_size(const struct go_table *table, const struct go_function *function)
{
	uint64_t end = function->entry;
	for (struct steps steps = steps_at(table, function, function->stack_steps);
	     end <= function->next_entry && next_step(table, function, &steps) && steps.end > end;)
		end = steps.end;
	return end <= function->next_entry ? end - function->entry : 0;
}

const char *go_table_position(const struct go_table *table, const struct go_function *function,
			      uint64_t address, unsigned *line)
{
	int64_t file = step_number(table, function, steps_at(table, function, function->file_steps),
				   address);
	int64_t number = step_number(table, function,
				     steps_at(table, function, function->line_steps), address);
	if (!table->files || file < 0 || number < 0)
		return NULL;
	*line = (unsigned)number;
	uint64_t slot = table->units + (function->unit + (uint64_t)file) * sizeof(uint32_t);
	struct reader path = reader_start(table->bytes, table->files + number_at(table, slot, 4));
	const char *text = reader_string(&path);
	return path.failed ? NULL : text;
}

bool go_table_is_inlined_at(const struct go_table *table, const struct go_function *function,
			    uint64_t address)
{
	return step_number(table, function, inlined_call_steps(table, function), address) >= 0;
}

/* The address of the function's array of inlined calls, in which a caller precedes its callees. */
static uint64_t find_inlined_calls(const struct go_table *table, const struct go_function *function)
{
	uint64_t slot = table->format == GO_FORMAT_1_2 ? 4 : 3;
	uint64_t data = function->arrays + function->step_table_count * sizeof(uint32_t);
	unsigned word = table->pointer_size;
	if (slot >= function->data_count)
		return 0;
	if (!has_short_entries(table)) {
		data += -(table->address + data) % word;
		return number_at(table, data + slot * word, word);
	}
	uint64_t base = table->function_data;
	uint64_t offset = number_at(table, data + slot * sizeof(uint32_t), 4);
	return base && offset != UINT32_MAX ? base + offset : 0;
}

struct inlined_record {
	const char *name;
	uint8_t id;
	uint64_t call; /* An instruction that has the position of the call. */
};

static bool read_inlined(const struct go_table *table, const struct go_function *function,
			 int64_t index, struct inlined_record *record)
{
	static const struct layout {
		unsigned size, id, name, call;
	} older = { 20, 2, 12, 16 }, newer = { 16, 0, 4, 8 };
	const struct layout *layout = table->format == GO_FORMAT_1_20 ? &newer : &older;
	uint64_t address = index < 0 ? 0 : find_inlined_calls(table, function);
	if (!address)
		return false;
	struct reader all = reader_start(elf_file_bytes_at(table->file, address),
					 (uint64_t)index * layout->size);
	struct bytes bytes = reader_bytes(&all, layout->size);
	if (all.failed)
		return false;
	struct reader name = reader_start(bytes, layout->name);
	struct reader call = reader_start(bytes, layout->call);
	*record = (struct inlined_record){ name_at(table, reader_uint(&name, 4)),
					   bytes.data[layout->id],
					   function->entry + reader_uint(&call, 4) };
	return true;
}

const char *go_table_leave_inlined(const struct go_table *table, const struct go_function *function,
				   uint64_t *address)
{
	int64_t index = step_number(table, function, inlined_call_steps(table, function), *address);
	struct inlined_record record;
	if (!read_inlined(table, function, index, &record) ||
	    step_number(table, function, inlined_call_steps(table, function), record.call) >= index)
		return NULL;
	*address = record.call;
	return record.name;
}

const char *go_table_inlined_target(const struct go_table *table, const struct go_function *wrapper)
{
	int64_t last = -1;
	for (struct steps steps = inlined_call_steps(table, wrapper);
	     next_step(table, wrapper, &steps);)
		last = MAX(last, steps.number);
	struct inlined_record record;
	for (int64_t i = 0; i <= MIN(last, MAX_INLINED_WRAPPERS); i++)
		if (read_inlined(table, wrapper, i, &record) && record.id != table->wrapper_id)
			return record.name;
	return NULL;
}

bool go_table_confirms_data(const struct go_table *table)
{
	enum {
		CALLS_CHECKED = 64
	};
	unsigned checked = 0;
	struct go_function function;
	for (uint64_t i = 0; checked < CALLS_CHECKED && go_table_get(table, i, &function); i++) {
		struct steps steps = inlined_call_steps(table, &function);
		while (next_step(table, &function, &steps) && steps.number < 0)
			;
		if (steps.number < 0)
			continue;
		uint64_t address = steps.end - 1;
		const char *name = go_table_leave_inlined(table, &function, &address);
		if (!name || !*name ||
		    address - function.entry >= go_table_size(table, &function) ||
		    (name != name_at(table, 0) && name[-1]))
			return false;
		checked++;
	}
	return checked > 0;
}
