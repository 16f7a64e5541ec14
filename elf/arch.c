#include "elf/arch.h"

#include <sys/utsname.h>

#include "base/error.h"

static const struct arch *const known[] = { &arch_x86_64, &arch_i386, &arch_arm64 };

const struct arch *arch_of_file(const elf_file *file, GError **error)
{
	const GElf_Ehdr *header = elf_file_header(file);
	unsigned address_size = header->e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (known[i]->machine == header->e_machine &&
		    known[i]->address_size == address_size &&
		    header->e_ident[EI_DATA] == ELFDATA2LSB)
			return known[i];
	error_set(error, ERROR_UNSUPPORTED, "%s is built for an unknown processor (ELF machine %u)",
		  elf_file_path(file), header->e_machine);
	error_hint(error, "kp reads files for x86-64, 32-bit x86 and little-endian arm64.");
	return NULL;
}

const struct arch *arch_of_host(void)
{
	struct utsname host = { 0 };
	uname(&host);
	for (size_t i = 0; i < G_N_ELEMENTS(known); i++)
		if (g_str_equal(known[i]->name, host.machine))
			return known[i];
	return NULL;
}

const char *arch_register_name(const struct arch *arch, unsigned number)
{
	return number < arch->register_count ? arch->registers[number] : NULL;
}
