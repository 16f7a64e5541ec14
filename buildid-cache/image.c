#include "buildid-cache/image.h"

#include <errno.h>

#include "base/error.h"
#include "base/text.h"
#include "buildid-cache/modinfo.h"
#include "buildid-cache/package.h"

elf_file *image_file_open(const char *path, GError **error)
{
	GError *cause = NULL;
	errno = 0;
	elf_file *file = elf_file_open(path, &cause);
	if (errno == ENOMEM && (file ? !elf_file_image(file).data : error_is(cause, ERROR_LIMIT)))
		g_error("failed to allocate room for %s", text_printable(path));
	if (cause)
		g_propagate_error(error, cause);
	return file;
}

image *image_new(enum image_kind kind, elf_file *code)
{
	image *found = g_new0(image, 1);
	found->kind = kind;
	found->code = code;
	found->build_id = code ? g_strdup(elf_file_build_id(code)) : NULL;
	return found;
}

void image_free(image *found)
{
	if (!found)
		return;
	if (found->debug != found->code)
		g_clear_pointer(&found->debug, elf_file_free);
	g_clear_pointer(&found->code, elf_file_free);
	g_clear_pointer(&found->shared, elf_file_free);
	g_clear_error(&found->no_debug);
	g_free(found->build_id);
	g_free(found->path);
	g_free(found->open_path);
	g_free(found->root);
	g_free(found->module);
	g_free(found->release);
	g_free(found);
}

static bool is_outside_module(const image *found)
{
	if (found->kind != IMAGE_MODULE || !found->code)
		return false;
	g_autofree char *in_tree = module_info(found->code, "intree");
	return !in_tree;
}

bool image_need_debug(const image *found, GError **error)
{
	if (found->debug)
		return true;
	g_propagate_error(error, g_error_copy(found->no_debug));
	if (found->kind == IMAGE_PROGRAM && found->code && elf_file_is_go(found->code))
		error_hint(
			error,
			"Go leaves it out when -ldflags has -s or -w. Build without them, and do not strip the program.");
	else if (found->kind == IMAGE_PROGRAM)
		package_hint_program(found->root, found->path, error);
	else if (is_outside_module(found))
		error_hint(error, "Build the module with -g, and name the unstripped .ko with -m.");
	else
		package_hint_kernel(found->release, error);
	if (found->kind == IMAGE_KERNEL)
		error_hint(error, "Or name a vmlinux with -k.");
	return false;
}

static char *release_in_banner(elf_file *file)
{
	static const char banner[] = "Linux version ";
	struct bytes data = { 0 };
	if (!elf_file_section_data(file, elf_file_section_named(file, ".rodata"), &data, NULL) ||
	    !data.size)
		return NULL;
	const uint8_t *end = data.data + data.size;
	for (const uint8_t *at = data.data;
	     (at = memmem(at, (size_t)(end - at), banner, strlen(banner)));) {
		at += strlen(banner);
		const uint8_t *blank = memchr(at, ' ', (size_t)(end - at));
		if (blank && g_ascii_isdigit(*at))
			return g_strndup((const char *)at, (size_t)(blank - at));
	}
	return NULL;
}

const char *image_release(image *found)
{
	if (!found->release && found->kind == IMAGE_KERNEL && found->code)
		found->release = release_in_banner(found->code);
	return found->release;
}
