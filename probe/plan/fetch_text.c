#include "probe/plan/fetch_text.h"

#include <inttypes.h>

static int64_t signed_offset(const struct fetch_place *place, uint64_t offset)
{
	return place->target->arch->address_size == 4 ? (int32_t)offset : (int64_t)offset;
}

static char *refuse_changed(failure *why)
{
	failure_set(why, "moved",
		    "may still change: the probe has to sit before the line, to see no other path");
	return NULL;
}

static char *register_text(const struct fetch_place *place, unsigned reg, failure *why)
{
	const struct arch *arch = place->target->arch;
	if (reg != arch->instruction_pointer && place->changes.registers >> reg & 1)
		return refuse_changed(why);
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
	const struct arch *arch = place->target->arch;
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

static char *data_text(struct fetch_place *place, uint64_t address, failure *why)
{
	target *opened = place->target;
	if (place->external)
		return address ? g_strdup_printf("@%s%+" PRId64, place->external, (int64_t)address)
			       : g_strconcat("@", place->external, NULL);
	const image *found = opened->image;
	const struct elf_section *section =
		elf_file_section_at(found->debug ? found->debug : found->code, address);
	g_autofree char *symbol = NULL;
	if (opened->text && kernel_text_is_per_cpu(opened->text, address))
		failure_set(why, "per-cpu", "is per-CPU, and probes cannot find a CPU's copy");
	else if (!section) /* The linker threw it away, or it is in another file. */
		failure_set_absence(why, ABSENCE_OPTIMIZED_OUT, opened->arch);
	else if (target_is_program(opened))
		return program_data_text(place, address);
	else if (is_freed_data(opened, section, place->address))
		failure_set(why, "freed", "is init data, which the kernel frees after use");
	else if (!(symbol = target_data_symbol(opened, address)))
		failure_set(why, "no-symbol",
			    "has no symbol near it that the kernel could not mistake");
	return symbol ? g_strconcat("@", symbol, NULL) : NULL;
}

char *fetch_text_of_memory(struct fetch_place *place, const struct value *address, bool user,
			   failure *why)
{
	if (place->changes.memory)
		return refuse_changed(why);
	if (address->loads && place->target->arch->address_size < sizeof(long)) {
		failure_set(
			why, "pointer-width",
			"is behind a 32-bit pointer in memory, and a 64-bit kernel loads 64 bits of it");
		return NULL;
	}
	uint64_t offset = address->offsets[address->loads];
	if (!address->loads && address->base == VALUE_ADDRESS)
		return data_text(place, offset, why);
	if (!address->loads && address->base == VALUE_CONSTANT)
		return g_strdup_printf("@0x%" PRIx64, offset);
	if (signed_offset(place, offset) != (int32_t)offset) {
		failure_set_absence(why, ABSENCE_COMPUTED, place->target->arch);
		return NULL;
	}
	uint64_t unused;
	g_autofree char *inner = fetch_text_of_base(place, address, &unused, why);
	int32_t distance = (int32_t)offset;
	return inner ? g_strdup_printf("%c%s%" PRId64 "(%s)", distance < 0 ? '-' : '+',
				       user ? "u" : "", ABS((int64_t)distance), inner)
		     : NULL;
}

char *fetch_text_of_base(struct fetch_place *place, const struct value *value, uint64_t *shortfall,
			 failure *why)
{
	*shortfall = 0;
	if (value->loads) {
		struct value address = *value;
		address.loads--;
		return fetch_text_of_memory(place, &address, false, why);
	}
	if (value->base == VALUE_REGISTER)
		return register_text(place, value->reg, why);
	if (value->base == VALUE_CONSTANT || is_at_fixed_address(place->target))
		return g_strdup("\\0");
	if (!target_is_program(place->target) || place->moment != MOMENT_PROBE) {
		failure_set(why, "computed",
			    "is the address of a global, and a probe can only read what is there");
		return NULL;
	}
	*shortfall = -place->address;
	return register_text(place, place->target->arch->instruction_pointer, why);
}
