#include "buildid-cache/modinfo.h"

#include <string.h>

char *module_info(elf_file *file, const char *key)
{
	struct bytes data = { 0 };
	if (!elf_file_section_data(file, elf_file_section_named(file, ".modinfo"), &data, NULL))
		return NULL;
	size_t length = strlen(key);
	for (struct reader reader = reader_start(data, 0); reader_left(&reader);) {
		const char *entry = reader_string(&reader);
		if (!strncmp(entry, key, length) && entry[length] == '=')
			return g_strdup(entry + length + 1);
	}
	return NULL;
}
