/*
 * libdw reads all of .debug_frame up to the description that it needs, which in a kernel takes
 * longer than a query may. So it gets a small ELF file in memory that holds just that one.
 */
#include "dwarf/location/call_frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#include "dwarf/read/late_start.h"

struct frame_table {
	GByteArray *image;
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_CFI *cfi;
};

struct call_frames {
	elf_file *code;
	const struct debug_sections *sections;
	const struct debug_index *index;
	struct frame_table exceptions;
	bool exceptions_opened;
	struct frame_table one;
	const struct index_range *one_range;
};

static unsigned address_size_of(const elf_file *file)
{
	return elf_file_header(file)->e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

/* Returns the offset of the next entry, or 0. */
static uint64_t read_entry(const struct debug_sections *sections, uint64_t offset,
			   Dwarf_CFI_Entry *entry)
{
	struct bytes section = sections->data[SECTION_FRAME];
	Elf_Data data = { .d_buf = (void *)section.data, .d_size = section.size };
	Dwarf_Off next = 0;
	if (offset >= section.size || dwarf_next_cfi(elf_file_header(sections->file)->e_ident,
						     &data, false, offset, &next, entry))
		return 0;
	return next > offset && next <= section.size ? next : 0;
}

GArray *call_frames_list(const struct debug_sections *sections)
{
	GArray *ranges = g_array_new(FALSE, FALSE, sizeof(struct index_range));
	unsigned size = address_size_of(sections->file);
	Dwarf_CFI_Entry entry;
	for (uint64_t offset = 0, next;
	     offset <= UINT32_MAX && (next = read_entry(sections, offset, &entry)); offset = next) {
		if (dwarf_cfi_cie_p(&entry))
			continue;
		struct reader reader = { entry.fde.start, entry.fde.end };
		struct index_range range = { reader_uint(&reader, size), .die = (uint32_t)offset };
		range.size = reader_uint(&reader, size);
		if (range.low && range.size)
			g_array_append_val(ranges, range);
	}
	return ranges;
}

static void table_close(struct frame_table *table)
{
	if (table->dwarf)
		dwarf_end(table->dwarf);
	else if (table->cfi)
		dwarf_cfi_end(table->cfi);
	elf_end(table->elf);
	g_clear_pointer(&table->image, g_byte_array_unref);
	*table = (struct frame_table){ 0 };
}

#define APPEND_HEADERS(bits, image, model, name, address, size)                                    \
	do {                                                                                       \
		struct {                                                                           \
			Elf##bits##_Ehdr file;                                                     \
			Elf##bits##_Shdr sections[3];                                              \
			char names[16];                                                            \
		} head = { { .e_type = ET_DYN,                                                     \
			     .e_machine = (model)->e_machine,                                      \
			     .e_version = EV_CURRENT,                                              \
			     .e_shoff = sizeof(head.file),                                         \
			     .e_ehsize = sizeof(head.file),                                        \
			     .e_shentsize = sizeof(head.sections[0]),                              \
			     .e_shnum = 3,                                                         \
			     .e_shstrndx = 1 },                                                    \
			   { [1] = { .sh_type = SHT_STRTAB,                                        \
				     .sh_size = sizeof(head.names),                                \
				     .sh_offset = sizeof(head) - sizeof(head.names) },             \
			     [2] = { .sh_name = 1,                                                 \
				     .sh_type = SHT_PROGBITS,                                      \
				     .sh_addr = (address),                                         \
				     .sh_offset = sizeof(head),                                    \
				     .sh_size = (size) } } };                                      \
		memcpy(head.file.e_ident, (model)->e_ident, EI_NIDENT);                            \
		g_strlcpy(head.names + 1, name, sizeof(head.names) - 1);                           \
		g_byte_array_append(image, (const void *)&head, sizeof(head));                     \
	} while (0)

/* Makes a file like @model whose only section is @contents. */
static void table_wrap(struct frame_table *table, const elf_file *model, const char *name,
		       uint64_t address, struct bytes contents)
{
	const GElf_Ehdr *header = elf_file_header(model);
	table->image = g_byte_array_new();
	if (address_size_of(model) == 4)
		APPEND_HEADERS(32, table->image, header, name, (uint32_t)address,
			       (uint32_t)contents.size);
	else
		APPEND_HEADERS(64, table->image, header, name, address, contents.size);
	g_byte_array_append(table->image, contents.data, (guint)contents.size);
	table->elf = elf_memory((char *)table->image->data, table->image->len);
}

static Dwarf_CFI *open_description(struct call_frames *frames, const struct index_range *range)
{
	if (frames->one_range == range)
		return frames->one.cfi;
	table_close(&frames->one);
	frames->one_range = range;
	const uint8_t *section = frames->sections->data[SECTION_FRAME].data;
	Dwarf_CFI_Entry description;
	Dwarf_CFI_Entry common;
	uint64_t end = read_entry(frames->sections, range->die, &description);
	if (!end || dwarf_cfi_cie_p(&description))
		return NULL;
	uint64_t common_start = description.fde.CIE_pointer;
	uint64_t common_end = read_entry(frames->sections, common_start, &common);
	if (!common_end || !dwarf_cfi_cie_p(&common))
		return NULL;

	g_autoptr(GByteArray) both = g_byte_array_new();
	g_byte_array_append(both, section + common_start, (guint)(common_end - common_start));
	guint start = both->len;
	g_byte_array_append(both, section + range->die, (guint)(end - range->die));
	/* The pointer to the common entry lies between the length and the rest. */
	size_t head = (size_t)(description.fde.start - (section + range->die));
	size_t pointer_size = head > 8 ? 8 : 4;
	memset(both->data + start + head - pointer_size, 0, pointer_size);

	table_wrap(&frames->one, frames->sections->file, ".debug_frame", 0,
		   (struct bytes){ both->data, both->len });
	frames->one.dwarf = dwarf_begin_elf(frames->one.elf, DWARF_C_READ, NULL);
	frames->one.cfi = dwarf_getcfi(frames->one.dwarf);
	return frames->one.cfi;
}

static Dwarf_CFI *open_exceptions(struct call_frames *frames)
{
	struct frame_table *table = &frames->exceptions;
	if (frames->exceptions_opened)
		return table->cfi;
	frames->exceptions_opened = true;
	const struct elf_section *section = elf_file_section_named(frames->code, ".eh_frame");
	struct bytes relocated;
	if (elf_file_header(frames->code)->e_type != ET_REL) {
		table->cfi = dwarf_getcfi_elf(elf_file_handle(frames->code));
	} else if (section && elf_file_section_data(frames->code, section, &relocated, NULL)) {
		table_wrap(table, frames->code, ".eh_frame", section->address, relocated);
		table->cfi = dwarf_getcfi_elf(table->elf);
	}
	return table->cfi;
}

struct call_frames *call_frames_new(elf_file *code, const struct debug_sections *sections,
				    const struct debug_index *index)
{
	struct call_frames *frames = g_new(struct call_frames, 1);
	*frames = (struct call_frames){ code, sections, index };
	return frames;
}

void call_frames_free(struct call_frames *frames)
{
	if (!frames)
		return;
	table_close(&frames->exceptions);
	table_close(&frames->one);
	g_free(frames);
}

/* A register and an offset, or for a realigned stack a pointer that is saved there. */
static bool translate(const Dwarf_Op *ops, size_t count, unsigned address_size, const expr **value)
{
	if (count && ops->atom == DW_OP_bregx)
		*value = expr_register((unsigned)ops->number, ops->number2);
	else if (count && ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31)
		*value = expr_register(ops->atom - DW_OP_breg0, ops->number);
	else
		return false;
	for (size_t i = 1; i < count; i++) {
		if (ops[i].atom == DW_OP_plus_uconst)
			*value = expr_offset(*value, ops[i].number);
		else if (ops[i].atom == DW_OP_deref && i < MAX_LINEAR_LOADS)
			*value = expr_load(*value, address_size, SPACE_DEFAULT);
		else
			return false;
	}
	return true;
}

static bool find_rule(struct call_frames *frames, uint64_t address, struct frame_rule *rule)
{
	const struct index_range *range =
		frames->index ? index_range_at(frames->index, TABLE_FRAMES, address) : NULL;
	Dwarf_CFI *cfi = range ? open_description(frames, range) : open_exceptions(frames);
	Dwarf_Frame *frame = NULL;
	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return false;
	Dwarf_Op *ops = NULL;
	size_t count = 0;
	bool found = dwarf_frame_info(frame, &rule->low, &rule->high, NULL) >= 0 &&
		     !dwarf_frame_cfa(frame, &ops, &count) &&
		     translate(ops, count, address_size_of(frames->code), &rule->address);
	free(frame);
	return found;
}

bool call_frames_rule(struct call_frames *frames, uint64_t address, struct frame_rule *rule)
{
	if (find_rule(frames, address, rule))
		return true;
	uint64_t later = late_start_skip(frames->code, address);
	if (later == address || !find_rule(frames, later, rule))
		return false;
	rule->low = address;
	return true;
}
