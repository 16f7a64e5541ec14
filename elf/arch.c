#include "elf/arch.h"

#include <sys/utsname.h>

static const struct arch *const known[] = { &arch_x86_64, &arch_i386, &arch_arm64 };

const struct arch *arch_of_header(const GElf_Ehdr *header)
{
	unsigned address_size = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (known[i]->machine == header->e_machine &&
		    known[i]->address_size == address_size &&
		    header->e_ident[EI_DATA] == ELFDATA2LSB)
			return known[i];
	return NULL;
}

const struct arch *arch_of_name(const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (!g_strcmp0(known[i]->name, name))
			return known[i];
	return NULL;
}

const struct arch *arch_of_host(void)
{
	struct utsname host = { 0 };
	uname(&host);
	return arch_of_name(host.machine);
}

/* A 32-bit program has the 64-bit kernel's registers too. */
static const char *const further_registers[] = { "flags", "orig_ax", "cs",  "ss",  "pstate",
						 "r8",	  "r9",	     "r10", "r11", "r12",
						 "r13",	  "r14",     "r15" };
enum {
	FIRST_FURTHER_REGISTER = 1000
};

const char *arch_register_name(const struct arch *arch, unsigned number)
{
	if (number - FIRST_FURTHER_REGISTER < G_N_ELEMENTS(further_registers))
		return further_registers[number - FIRST_FURTHER_REGISTER];
	return number < arch->register_count ? arch->registers[number] : NULL;
}

static bool find_among(const struct arch *arch, const char *name, unsigned first, size_t count,
		       unsigned *number)
{
	for (*number = first; *number - first < count; ++*number)
		if (!g_strcmp0(arch_register_name(arch, *number), name))
			return true;
	return false;
}

bool arch_find_register(const struct arch *arch, const char *name, unsigned *number)
{
	return find_among(arch, name, 0, arch->register_count, number) ||
	       find_among(arch, name, FIRST_FURTHER_REGISTER, G_N_ELEMENTS(further_registers),
			  number) ||
	       (g_str_equal(name, "lr") && arch_find_register(arch, "x30", number)) ||
	       (g_str_equal(name, "x30") &&
		find_among(arch, "lr", 0, arch->register_count, number));
}
