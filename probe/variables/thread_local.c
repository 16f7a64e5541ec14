#include "probe/variables/thread_local.h"

#include "elf/dynamic.h"
#include "elf/file_symbols.h"
#include "elf/thread_data.h"
#include "value/made_type.h"

enum {
	WORD_BYTES = 8,
	/* glibc's table for a thread: the thread's second word points to its entry 0. */
	TABLE_ENTRY_BYTES = 16,
	BUILD_ID_OFFSET = 16, /* In its note. */
};

static const expr *load_word(const expr *address, uint64_t offset)
{
	return expr_load(expr_offset(address, offset), WORD_BYTES, SPACE_DEFAULT);
}

/* A thread gets its copy when it first uses one of the library's variables. Until then it has none.
 */
static const expr *find_module_data(const expr *thread, const expr *module)
{
	const expr *table = load_word(thread, WORD_BYTES);
	const expr *is_listed = expr_not(
		expr_binary(EXPR_LESS, load_word(table, -(uint64_t)TABLE_ENTRY_BYTES), module));
	const expr *data = load_word(
		expr_binary(EXPR_ADD, table,
			    expr_binary(EXPR_MULTIPLY, module, expr_constant(TABLE_ENTRY_BYTES))),
		0);
	return expr_guard(is_listed,
			  expr_guard(expr_signed(EXPR_LESS, expr_constant(0), data), data));
}

/* @base is where the file has been loaded. */
static const expr *find_data(struct thread_data own, const expr *base)
{
	const expr *thread = expr_leaf(EXPR_INPUT, INPUT_THREAD_POINTER);
	switch (own.way) {
	case THREAD_DATA_FIXED:
		return expr_offset(thread, own.offset);
	case THREAD_DATA_SLOT:
		return expr_offset(expr_binary(EXPR_ADD, thread, load_word(base, own.slot)),
				   own.offset);
	case THREAD_DATA_MODULE:
		return find_module_data(thread, load_word(base, own.slot));
	default:
		return NULL;
	}
}

/* An arm64 program sets the register itself, and the kernel copies it only as it switches tasks. */
bool thread_local_check(const struct arch *arch, failure *why)
{
	return arch != &arch_arm64 ||
	       failure_set(why, FAILURE_THREAD_LOCAL,
			   "is thread-local, and on arm64 no probe can read the thread pointer");
}

const expr *thread_local_address(const target *opened, uint64_t offset, failure *why)
{
	const expr *data =
		find_data(thread_data_of(opened->image->code), expr_leaf(EXPR_LINK_ADDRESS, 0));
	if (!data)
		failure_set(
			why, FAILURE_THREAD_LOCAL,
			"is thread-local, in a file that finds a thread's copy in a way that kp does not know");
	return data ? expr_offset(data, offset) : NULL;
}

/*
 * Nearly every file has the loader fill in the address of one of these. The process may have
 * another C library than @library, so its build ID is checked at each hit.
 */
static const expr *find_library(const target *opened, elf_file *library)
{
	static const char *const anchors[] = { "__libc_start_main", "__cxa_finalize" };
	const struct elf_section *note = elf_file_section_named(library, ".note.gnu.build-id");
	struct reader id =
		reader_start(note ? elf_file_bytes_at(library, note->address) : (struct bytes){ 0 },
			     BUILD_ID_OFFSET);
	uint64_t expected = reader_uint(&id, WORD_BYTES), slot;
	g_autoptr(symbol_table) symbols = symbol_table_read(library, NULL);
	for (size_t i = 0; note && !id.failed && i < G_N_ELEMENTS(anchors); i++) {
		const struct symbol *anchor = symbol_table_find(symbols, anchors[i]);
		if (!anchor || !dynamic_find_slot(opened->image->code, anchors[i], 0, &slot))
			continue;
		const expr *base = expr_offset(load_word(expr_leaf(EXPR_LINK_ADDRESS, slot), 0),
					       -anchor->address);
		return expr_guard(expr_binary(EXPR_EQUAL,
					      load_word(base, note->address + BUILD_ID_OFFSET),
					      expr_constant(expected)),
				  base);
	}
	return NULL;
}

const expr *thread_local_own_errno(const target *opened)
{
	uint64_t offset;
	if (thread_data_find(opened->image->code, "errno", &offset) ||
	    (opened->image->debug && thread_data_find(opened->image->debug, "errno", &offset)))
		return expr_leaf(EXPR_THREAD_LOCAL, offset);
	return NULL;
}

static const expr *find_errno(const target *opened)
{
	const expr *own = thread_local_own_errno(opened);
	if (own)
		return own;
	uint64_t offset;
	struct search search = opened->search;
	search.local_only = true;
	g_autoptr(image) library = image_find_program(&search, "libc.so.6", NULL);
	if (!library || arch_of_file(library->code, NULL) != opened->arch ||
	    !thread_data_find(library->code, "errno", &offset))
		return NULL;
	const expr *base = find_library(opened, library->code);
	const expr *data = base ? find_data(thread_data_of(library->code), base) : NULL;
	return data ? expr_offset(data, offset) : NULL;
}

bool thread_local_find_errno(target *opened, struct object *object, failure *why)
{
	if (!thread_local_check(opened->arch, why))
		return false;
	if (!opened->errno_address)
		opened->errno_address = find_errno(opened);
	if (!opened->errno_address)
		return failure_set(
			why, FAILURE_THREAD_LOCAL,
			"cannot be found: kp knows it only in 64-bit programs that use glibc");
	*object = object_in_memory(type_make_errno(), opened->errno_address);
	object->name = "errno";
	return true;
}
