#include "events/mappings.h"

#include <unistd.h>

GArray *mappings_read(pid_t task, const struct file_identity *identity)
{
	GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct live_mapping));
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", task);
	g_autofree char *text = NULL;
	g_auto(GStrv) lines =
		g_strsplit(g_file_get_contents(path, &text, NULL, NULL) ? text : "", "\n", 0);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) words = g_strsplit_set(*line, "- ", 3);
		g_auto(GStrv) rest =
			g_strv_length(words) == 3 ? g_strsplit(words[2], " ", 5) : NULL;
		if (!rest || g_strv_length(rest) < 4)
			continue;
		struct live_mapping mapping = { .start = g_ascii_strtoull(words[0], NULL, 16),
						.end = g_ascii_strtoull(words[1], NULL, 16),
						.offset = g_ascii_strtoull(rest[1], NULL, 16) };
		g_strlcpy(mapping.access, rest[0], sizeof(mapping.access));
		g_snprintf(mapping.identity.text, sizeof(mapping.identity.text), "%s %s", rest[2],
			   rest[3]);
		if (!identity || g_str_equal(mapping.identity.text, identity->text))
			g_array_append_val(mappings, mapping);
	}
	return mappings;
}

uint64_t mapping_find_offset(const struct live_mapping *mapping, uint64_t offset)
{
	uint64_t distance = offset - mapping->offset;
	return distance < mapping->end - mapping->start ? mapping->start + distance : 0;
}

struct file_identity mappings_identify(const elf_file *file)
{
	g_autoptr(GArray) mappings = mappings_read(getpid(), NULL);
	uint64_t address = (uintptr_t)elf_file_image(file).data;
	for (guint i = 0; i < mappings->len; i++) {
		const struct live_mapping *mapping =
			&g_array_index(mappings, struct live_mapping, i);
		if (address >= mapping->start && address < mapping->end)
			return mapping->identity;
	}
	return (struct file_identity){ "" };
}

bool mappings_find_bias(pid_t task, const elf_file *file, const struct file_identity *identity,
			uint64_t *bias)
{
	const struct elf_section *text = elf_file_section_named(file, ".text");
	uint64_t offset;
	if (!text || !elf_file_address_to_offset(file, text->address, &offset))
		return false;
	g_autoptr(GArray) mappings = mappings_read(task, identity);
	for (guint i = 0; i < mappings->len; i++) {
		const struct live_mapping *mapping =
			&g_array_index(mappings, struct live_mapping, i);
		uint64_t loaded = mapping_find_offset(mapping, offset);
		if (loaded && strchr(mapping->access, 'x')) {
			*bias = loaded - text->address;
			return true;
		}
	}
	return false;
}
