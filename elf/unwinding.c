#include "elf/unwinding.h"

#include "elf/instruction.h"

/* Past either limit a function counts as one that may call anything. */
enum {
	CALLEES_MOST = 64,
	CODE_SIZE_MOST = 64 * 1024,
};

static const char *const returns_twice[] = {
	"setjmp",     "sigsetjmp",   "savectx",	      "vfork",		"getcontext",
	"setcontext", "swapcontext", "jump_fcontext", "ontop_fcontext", NULL,
};

static const char *const reads_caller[] = {
	"dlopen",    "dlmopen", "dlsym",    "dlvsym",	 "dl_iterate_phdr",
	"backtrace", "mcount",	"fentry__", "morestack", NULL,
};

/* The C library throws nothing itself, but these call back into code that may. */
static const char *const calls_back[] = {
	"qsort", "qsort_r", "bsearch", "pthread_once", "call_once", "ftw", "nftw", "twalk", NULL,
};

/* What shows, defined or imported, that a file's code can throw. */
static const char *const exception_marks[] = {
	"__gxx_personality_v0", "__cxa_throw", "rust_eh_personality", "rust_panic", NULL,
};
/* C code defines some of these too, so they count only as imports. */
static const char *const exception_imports[] = {
	"_Unwind_RaiseException",
	"libstdc++.so.6",
	"libc++.so.1",
	NULL,
};
/* A static program has them itself. So has the C library, which also defines versions. */
static const char *const coroutine_marks[] = { "swapcontext", "jump_fcontext", NULL };

struct unwinding {
	elf_file *file;
	const symbol_table *symbols;
	bool is_go;
	/* For any function that calls code which kp cannot follow. */
	enum return_hazard of_callers;
};

static bool defines_any(const unwinding *program, const char *const *names)
{
	for (; *names; names++)
		if (symbol_table_find(program->symbols, *names))
			return true;
	return false;
}

static bool imports_any(const unwinding *program, const char *const *names)
{
	struct bytes strings;
	if (!elf_file_section_data(program->file, elf_file_section_named(program->file, ".dynstr"),
				   &strings, NULL) ||
	    !strings.size)
		return false;
	for (; *names; names++)
		if (memmem(strings.data, strings.size, *names, strlen(*names) + 1) &&
		    !symbol_table_find(program->symbols, *names))
			return true;
	return false;
}

unwinding *unwinding_new(elf_file *file, const symbol_table *symbols)
{
	unwinding *program = g_new0(unwinding, 1);
	program->file = file;
	program->symbols = symbols;
	program->is_go = elf_file_is_go(file);
	if (defines_any(program, exception_marks) || imports_any(program, exception_marks) ||
	    imports_any(program, exception_imports))
		program->of_callers = RETURN_EXCEPTIONS;
	else if (imports_any(program, coroutine_marks) ||
		 (defines_any(program, coroutine_marks) &&
		  !elf_file_section_named(file, ".gnu.version_d")))
		program->of_callers = RETURN_COROUTINES;
	return program;
}

void unwinding_free(unwinding *program)
{
	g_free(program);
}

static enum return_hazard hazard_of_name(const char *name)
{
	name += strspn(name, "_");
	if (g_strv_contains(returns_twice, name))
		return RETURN_TWICE;
	if (g_strv_contains(reads_caller, name) || g_str_has_prefix(name, "Unwind_") ||
	    g_str_has_prefix(name, "x86.get_pc_thunk."))
		return RETURN_CALLER;
	if (g_strv_contains(calls_back, name))
		return RETURN_EXCEPTIONS;
	return strstr(name, ".cold") ? RETURN_NO_CALLER : RETURN_SAFE;
}

static bool switches_stacks(const unwinding *program, const struct symbol *function)
{
	for (const char *const *name = coroutine_marks; *name; name++) {
		const struct symbol *mark = symbol_table_find(program->symbols, *name);
		if (mark && mark->address == function->address)
			return true;
	}
	return false;
}

/* Adds the function that holds @address to @functions. False if there is none to follow. */
static bool add_callee(const unwinding *program, GPtrArray *functions, uint64_t address)
{
	const struct symbol *symbol = symbol_table_at(program->symbols, address);
	if (!symbol || !symbol->size || symbol->size > CODE_SIZE_MOST ||
	    switches_stacks(program, symbol))
		return false;
	if (!g_ptr_array_find(functions, symbol, NULL))
		g_ptr_array_add(functions, (void *)symbol);
	return functions->len <= CALLEES_MOST;
}

static bool add_callees(const unwinding *program, GPtrArray *functions, const struct symbol *caller)
{
	struct code code = { elf_file_header(program->file)->e_machine, caller->address,
			     elf_file_bytes_at(program->file, caller->address) };
	struct instruction instruction;
	for (size_t offset = 0; offset < caller->size; offset += instruction.size) {
		if (!instruction_decode(&code, offset, &instruction, NULL))
			return false;
		if (instruction.kind == INSTRUCTION_PLAIN || instruction.kind == INSTRUCTION_RETURN)
			continue;
		if (!instruction.has_target || !add_callee(program, functions, instruction.target))
			return false;
	}
	return true;
}

/* Whether all that the function can reach is in sight. A throw always ends in an indirect jump. */
static bool is_self_contained(const unwinding *program, uint64_t address)
{
	g_autoptr(GPtrArray) functions = g_ptr_array_new();
	if (!add_callee(program, functions, address))
		return false;
	for (guint i = 0; i < functions->len; i++)
		if (!add_callees(program, functions, functions->pdata[i]))
			return false;
	return true;
}

enum return_hazard unwinding_hazard(unwinding *program, uint64_t address)
{
	if (program->is_go)
		return RETURN_GO;
	if (address == elf_file_header(program->file)->e_entry)
		return RETURN_NO_CALLER;

	const symbol_table *symbols = program->symbols;
	for (size_t i = symbol_table_seek(symbols, address); i < symbol_table_count(symbols); i++) {
		const struct symbol *symbol = symbol_table_get(symbols, i);
		if (symbol->address != address)
			break;
		enum return_hazard hazard = hazard_of_name(symbol_name(symbols, symbol));
		if (hazard)
			return hazard;
	}
	if (!program->of_callers || is_self_contained(program, address))
		return RETURN_SAFE;
	return program->of_callers;
}

const char *return_hazard_reason(enum return_hazard hazard)
{
	static const char *const reasons[] = {
		[RETURN_SAFE] = "",
		[RETURN_GO] = "Go's runtime aborts when it meets the probe's return address",
		[RETURN_EXCEPTIONS] = "an exception or a panic cannot unwind past the probe",
		[RETURN_COROUTINES] = "the program switches stacks, which the probe cannot follow",
		[RETURN_TWICE] = "the function saves its return address to return there again",
		[RETURN_CALLER] = "the function reads its return address to learn who called it",
		[RETURN_NO_CALLER] =
			"this code is not called, so the probe would overwrite its data",
	};
	return reasons[hazard];
}
