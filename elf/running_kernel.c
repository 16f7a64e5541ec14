#include "elf/running_kernel.h"

#include <elf.h>

#include "base/error.h"
#include "elf/note.h"

enum module_column {
	COLUMN_NAME,
	COLUMN_SIZE,
	COLUMN_ADDRESS = 5,
};

static char *notes_build_id(struct bytes notes)
{
	struct reader reader = reader_start(notes, 0);
	for (struct elf_note note; elf_note_next(&reader, &note);) {
		if (!elf_note_is(&note, ELF_NOTE_GNU, NT_GNU_BUILD_ID) || !note.body.size)
			continue;
		GString *hex = g_string_new(NULL);
		for (size_t i = 0; i < note.body.size; i++)
			g_string_append_printf(hex, "%02x", note.body.data[i]);
		return g_string_free(hex, FALSE);
	}
	return NULL;
}

static char *module_path(const char *module, const char *file)
{
	g_autofree char *name = g_strdelimit(g_strdup(module), "-/", '_');
	return g_strconcat("/sys/module/", name, "/", file, NULL);
}

char *running_kernel_build_id(const char *module)
{
	g_autofree char *path = module ? module_path(module, "notes/.note.gnu.build-id")
				       : g_strdup("/sys/kernel/notes");
	g_autofree char *notes = NULL;
	size_t size;
	if (!g_file_get_contents(path, &notes, &size, NULL))
		return NULL;
	return notes_build_id((struct bytes){ (const uint8_t *)notes, size });
}

bool running_kernel_has_module(const char *module)
{
	g_autofree char *path = module_path(module, "initstate");
	return g_file_test(path, G_FILE_TEST_EXISTS);
}

uint64_t running_kernel_section_address(const char *module, const char *section)
{
	g_autofree char *file = g_strconcat("sections/", section, NULL);
	g_autofree char *path = module_path(module, file);
	g_autofree char *text = NULL;
	return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoull(text, NULL, 0) : 0;
}

static void module_clear(void *module)
{
	g_free(((struct loaded_module *)module)->name);
}

GArray *running_kernel_parse_modules(const char *text)
{
	GArray *modules = g_array_new(FALSE, FALSE, sizeof(struct loaded_module));
	g_array_set_clear_func(modules, module_clear);
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) columns = g_strsplit(*line, " ", -1);
		if (g_strv_length(columns) <= COLUMN_ADDRESS)
			continue;
		struct loaded_module module = {
			.name = g_strdup(columns[COLUMN_NAME]),
			.size = g_ascii_strtoull(columns[COLUMN_SIZE], NULL, 10),
			.address = g_ascii_strtoull(columns[COLUMN_ADDRESS], NULL, 16),
		};
		g_array_append_val(modules, module);
	}
	return modules;
}

GArray *running_kernel_modules(GError **error)
{
	g_autofree char *text = NULL;
	g_autoptr(GError) failure = NULL;
	if (g_file_get_contents("/proc/modules", &text, NULL, &failure))
		return running_kernel_parse_modules(text);
	if (g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		return running_kernel_parse_modules("");
	error_set(error, ERROR_SYSTEM, "%s", failure->message);
	return NULL;
}
