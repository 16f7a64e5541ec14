#include "probe/plan/fetch_text.h"

#include <inttypes.h>

#include "probe/variables/per_cpu.h"
#include "probe/variables/thread_local.h"
#include "probe/variables/types.h"

static int64_t signed_offset(const struct fetch_place *place, uint64_t offset)
{
	return place->arch->address_size == 4 ? (int32_t)offset : (int64_t)offset;
}

bool fetch_refuse_changed(failure *why)
{
	return failure_set(
		why, FAILURE_MOVED,
		"may still change: to count only this line, the probe has to sit before it");
}

/* A probe that exists already has no target, and its kernel has taken it. */
static bool check_features(const target *opened, const struct linear *form, failure *why)
{
	if (!opened)
		return true;
	bool lacks_task = form->base == LINEAR_TASK && !opened->features.current_task;
	return (!lacks_task && (!form->per_cpu || opened->features.per_cpu)) ||
	       failure_set(
		       why, FAILURE_BACKEND,
		       "needs %s, which this kernel's probes cannot find (those of Linux 7.3 can)",
		       lacks_task ? "the current task" : "a CPU's own data");
}

bool fetch_find_form(const struct fetch_place *place, const expr *tree, struct linear *form,
		     failure *why)
{
	*form = linear_of(tree, place->arch->address_size);
	if (linear_is_valid(form))
		return check_features(place->target, form, why);
	if (expr_has(tree, EXPR_THREAD_LOCAL) ||
	    (expr_has(tree, EXPR_INPUT) && place->target && target_is_program(place->target)))
		return thread_local_check(place->arch, why) &&
		       failure_set_absence(why, ABSENCE_THREAD_LOCAL, place->arch);
	enum absence absence = form->base == LINEAR_TOO_DEEP ? ABSENCE_TOO_DEEP : ABSENCE_COMPUTED;
	return failure_set_absence(why, expr_needs_entry(tree) ? ABSENCE_ENTRY_VALUE : absence,
				   place->arch);
}

static char *register_text(const struct fetch_place *place, unsigned reg, failure *why)
{
	const struct arch *arch = place->arch;
	if (reg != arch->instruction_pointer && reg < arch->register_count &&
	    place->changes.registers >> reg & 1) {
		fetch_refuse_changed(why);
		return NULL;
	}
	if (place->moment == MOMENT_RETURN && reg == arch->result_registers[0])
		return g_strdup("$retval");
	if (place->moment != MOMENT_SAVED_ENTRY)
		return g_strconcat("%", arch_register_name(arch, reg), NULL);
	for (unsigned i = 0; i < arch->argument_register_count; i++)
		if (arch->argument_registers[i] == reg)
			return g_strdup_printf("$arg%u", i + 1);
	failure_set(why, FAILURE_NOT_SAVED, "is not in an argument register");
	return NULL;
}

static bool is_at_fixed_address(const target *opened)
{
	return target_is_program(opened) && elf_file_header(opened->image->code)->e_type == ET_EXEC;
}

static char *program_data_text(struct fetch_place *place, uint64_t address)
{
	const struct arch *arch = place->arch;
	if (is_at_fixed_address(place->target))
		return g_strdup_printf("@0x%" PRIx64, address);
	if (place->moment == MOMENT_PROBE)
		return g_strdup_printf("%+" PRId64 "(%%%s)",
				       signed_offset(place, address - place->address),
				       arch_register_name(arch, arch->instruction_pointer));
	/* The kernel adds this to the probe's address less the probe's offset in the file. */
	uint64_t offset = 0;
	elf_file_address_to_offset(place->target->image->code, place->address, &offset);
	place->used_file_offset = true;
	return g_strdup_printf("@+%" PRId64,
			       signed_offset(place, address - place->address + offset));
}

static bool is_freed_data(target *opened, const struct elf_section *section, uint64_t probe)
{
	return section && g_str_has_prefix(section->name, ".init.") &&
	       kernel_text_phase(opened->text, probe) != KERNEL_PHASE_INIT;
}

bool fetch_check_data(const struct fetch_place *place, uint64_t address, failure *why)
{
	target *opened = place->target;
	const image *found = opened->image;
	const struct elf_section *section =
		elf_file_section_at(found->debug ? found->debug : found->code, address);
	if (opened->text && kernel_text_is_per_cpu(opened->text, address))
		return failure_set(why, FAILURE_PER_CPU, PER_CPU_REASON);
	if (!section) /* The linker threw it away, or it is in another file. */
		return failure_set_absence(why, ABSENCE_OPTIMIZED_OUT, opened->arch);
	return target_is_program(opened) || !is_freed_data(opened, section, place->address) ||
	       failure_set(why, FAILURE_FREED, "is init data, which the kernel frees after use");
}

static char *symbol_text(const char *symbol, uint64_t offset)
{
	return offset ? g_strdup_printf("@%s%+" PRId64, symbol, (int64_t)offset)
		      : g_strconcat("@", symbol, NULL);
}

static char *data_text(struct fetch_place *place, uint64_t address, failure *why)
{
	if (!fetch_check_data(place, address, why))
		return NULL;
	if (target_is_program(place->target))
		return program_data_text(place, address);
	uint64_t offset;
	const char *symbol = target_data_anchor(place->target, address, true, &offset);
	if (!symbol)
		failure_set(why, FAILURE_NO_SYMBOL, "has no symbol with a unique name near it");
	return symbol ? symbol_text(symbol, offset) : NULL;
}

static bool check_memory(const struct fetch_place *place, const struct linear *address,
			 failure *why)
{
	if (place->changes.memory)
		return fetch_refuse_changed(why);
	return !address->loads || place->arch->address_size >= sizeof(long) ||
	       failure_set(
		       why, FAILURE_POINTER_WIDTH,
		       "is behind a 32-bit pointer in memory, and a 64-bit kernel loads 64 bits of it");
}

/* The per-CPU address that @form starts from, with its first offset. */
static char *template_text(const struct fetch_place *place, const struct linear *form)
{
	if (form->base == LINEAR_CONSTANT)
		return g_strdup_printf("@0x%" PRIx64, form->offsets[0]);
	target *opened = place->target;
	const struct symbol *start =
		opened && opened->text ? symbol_table_find(opened->symbols, form->symbol) : NULL;
	uint64_t offset = 0;
	const char *own =
		start ? target_data_anchor(opened, start->address + form->offsets[0], true, &offset)
		      : NULL;
	/* The variable's own name reads better, but only a per-CPU symbol is sure to move with it.
	 */
	bool has_name = own && target_symbol_is_per_cpu(opened, own);
	return has_name ? symbol_text(own, offset) : symbol_text(form->symbol, form->offsets[0]);
}

/* In this_cpu_ptr(), an @ stands for the address, so there is no way to say what a global holds. */
static char *per_cpu_text(struct fetch_place *place, const struct linear *form, uint64_t *shortfall,
			  failure *why)
{
	struct linear shared = *form;
	shared.per_cpu &= ~(1U << form->loads);
	g_autofree char *inner = NULL;
	if (!form->loads && (form->base == LINEAR_SYMBOL || form->base == LINEAR_CONSTANT)) {
		inner = template_text(place, form);
		*shortfall = -form->offsets[0];
	} else if ((inner = fetch_text_of_base(place, &shared, shortfall, why)) && *inner == '@') {
		failure_set(
			why, FAILURE_BACKEND,
			"is behind a per-CPU pointer in a global, which tracefs would take for a per-CPU variable");
		return NULL;
	}
	return inner ? g_strdup_printf("this_cpu_ptr(%s)", inner) : NULL;
}

static char *memory_text(struct fetch_place *place, const struct linear *address, bool user,
			 failure *why)
{
	if (!check_memory(place, address, why))
		return NULL;
	uint64_t offset = address->offsets[address->loads];
	bool is_plain = !address->loads && !address->per_cpu;
	if (is_plain && address->base == LINEAR_ADDRESS)
		return data_text(place, offset, why);
	if (is_plain && address->base == LINEAR_SYMBOL)
		return symbol_text(address->symbol, offset);
	if (is_plain && address->base == LINEAR_CONSTANT)
		return g_strdup_printf("@0x%" PRIx64, offset);
	uint64_t shortfall;
	g_autofree char *inner = fetch_text_of_base(place, address, &shortfall, why);
	if (!inner)
		return NULL;
	offset += shortfall;
	if (signed_offset(place, offset) != (int32_t)offset) {
		failure_set_absence(why, ABSENCE_COMPUTED, place->arch);
		return NULL;
	}
	int32_t distance = (int32_t)offset;
	return g_strdup_printf("%c%s%" PRId64 "(%s)", distance < 0 ? '-' : '+', user ? "u" : "",
			       ABS((int64_t)distance), inner);
}

char *fetch_text_of_memory(struct fetch_place *place, const expr *address, bool user, failure *why)
{
	struct linear form;
	if (!fetch_find_form(place, address, &form, why))
		return NULL;
	if (linear_is_address(&form, place->arch->address_size))
		return memory_text(place, &form, user, why);
	failure_set_absence(why, ABSENCE_COMPUTED, place->arch);
	return NULL;
}

bool fetch_is_task_name(const struct fetch_place *place, const expr *address)
{
	uint64_t input, offset;
	if (!expr_is_based(address, EXPR_INPUT, &input, &offset))
		return false;
	if (input == INPUT_COMM)
		return !offset;
	g_auto(failure) unused = { 0 };
	struct type task;
	struct type_member name;
	return input == INPUT_TASK && place->target && !target_is_program(place->target) &&
	       (types_find_nearby(place->target, NULL, "struct task_struct", &task) ||
		types_find(place->target, NULL, "struct task_struct", &task, &unused)) &&
	       type_find_member(task, "comm", &name) && name.bit_offset == offset * CHAR_BIT;
}

char *fetch_text_of_base(struct fetch_place *place, const struct linear *form, uint64_t *shortfall,
			 failure *why)
{
	*shortfall = 0;
	if (form->per_cpu >> form->loads)
		return per_cpu_text(place, form, shortfall, why);
	if (form->loads) {
		struct linear address = *form;
		address.loads--;
		return memory_text(place, &address, false, why);
	}
	if (form->base == LINEAR_TASK)
		return g_strdup("$current");
	if (form->base == LINEAR_REGISTER)
		return register_text(place, form->reg, why);
	if (form->base == LINEAR_CONSTANT ||
	    (form->base == LINEAR_ADDRESS && is_at_fixed_address(place->target)))
		return g_strdup("\\0");
	if (form->base == LINEAR_SYMBOL || !target_is_program(place->target) ||
	    place->moment != MOMENT_PROBE) {
		failure_set(why, FAILURE_COMPUTED,
			    "is the address of a global, and a probe can only read what is there");
		return NULL;
	}
	*shortfall = -place->address;
	return register_text(place, place->arch->instruction_pointer, why);
}
