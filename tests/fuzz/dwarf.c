/* The input is an ELF file: a library, a module or a kernel, with DWARF or BTF. */
#include <unistd.h>

#include "buildid-cache/store.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/queries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < sizeof(Elf64_Ehdr))
		return 0;
	store_set_root("/dev/null");
	g_autofree char *path = g_strdup_printf("%s/input-%d.ko", g_get_home_dir(), getpid());
	g_assert_true(g_file_set_contents_full(path, (const char *)data, (gssize)size,
					       G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	uint8_t type = data[offsetof(Elf64_Ehdr, e_type)];
	if (type == ET_REL)
		ask_everything(IMAGE_MODULE, path);
	else
		ask_everything(type == ET_EXEC ? IMAGE_KERNEL : IMAGE_PROGRAM, path);
	unlink(path);
	return 0;
}
