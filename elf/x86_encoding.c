#include "elf/x86_encoding.h"

enum {
	ESCAPE = 0x0f,
	EVEX = 0x62,
	VEX_3 = 0xc4,
	VEX_2 = 0xc5,
};

static bool read_prefix(uint8_t byte, bool is_64, struct x86_encoding *encoding)
{
	if (is_64 && (byte & 0xf0) == 0x40) /* REX */
		return true;
	if (byte == 0x26 || byte == 0x2e || byte == 0x36 || byte == 0x3e)
		encoding->has_flat_segment = true;
	else if (byte == 0x66)
		encoding->has_operand_size = true;
	else if (byte == 0x67)
		encoding->has_address_size = true;
	else if (byte == 0xf0)
		encoding->has_lock = true;
	else if (byte != 0x64 && byte != 0x65 && byte != 0xf2 && byte != 0xf3)
		return false;
	return true;
}

static void read_vector(struct reader *reader, uint8_t kind, struct x86_encoding *encoding)
{
	uint8_t first = reader_u8(reader);
	encoding->is_vector = true;
	encoding->map = kind == VEX_2 ? X86_MAP_0F : first & (kind == EVEX ? 0x07 : 0x1f);
	reader_skip(reader, kind == EVEX ? 2 : kind == VEX_3);
	encoding->opcode = reader_u8(reader);
}

static void read_escaped(struct reader *reader, struct x86_encoding *encoding)
{
	encoding->map = X86_MAP_0F;
	encoding->opcode = reader_u8(reader);
	if (encoding->opcode == 0x38 || encoding->opcode == 0x3a) {
		encoding->map = encoding->opcode == 0x38 ? X86_MAP_0F38 : X86_MAP_0F3A;
		encoding->opcode = reader_u8(reader);
	}
}

bool x86_encoding_read(struct bytes bytes, bool is_64, struct x86_encoding *encoding)
{
	*encoding = (struct x86_encoding){ 0 };
	bytes.size = MIN(bytes.size, X86_LENGTH_MOST);
	struct reader reader = reader_start(bytes, 0);
	uint8_t byte;
	do
		byte = reader_u8(&reader);
	while (read_prefix(byte, is_64, encoding));

	/* In 32-bit code these bytes are also BOUND, LES and LDS, which take no register. */
	bool may_be_vector = is_64 || (reader_left(&reader) && *reader.at >= 0xc0);
	if (may_be_vector && (byte == EVEX || byte == VEX_3 || byte == VEX_2))
		read_vector(&reader, byte, encoding);
	else if (byte == ESCAPE)
		read_escaped(&reader, encoding);
	else
		encoding->opcode = byte;
	if (reader.failed)
		return false;

	encoding->operands = (unsigned)(reader.at - bytes.data);
	uint8_t modrm = reader_u8(&reader);
	encoding->mod = modrm >> 6;
	encoding->reg = modrm >> 3 & 7;
	encoding->rm = modrm & 7;
	return true;
}

/* Of the ModRM byte with its index byte and displacement. */
static unsigned address_length(struct bytes bytes, bool is_64, const struct x86_encoding *encoding)
{
	unsigned mod = encoding->mod;
	if (mod == 3)
		return 1;
	if (!is_64 && encoding->has_address_size)
		return 1 + (mod == 0 && encoding->rm == 6 ? 2 : mod);

	bool has_index = encoding->rm == 4;
	struct reader index = reader_start(bytes, encoding->operands + 1);
	unsigned base = has_index ? reader_u8(&index) & 7 : encoding->rm;
	return 1 + has_index + (mod == 2 || (mod == 0 && base == 5) ? 4 : mod);
}

static bool is_extension(const struct x86_encoding *encoding)
{
	uint8_t opcode = encoding->opcode;
	/* Maps 5 and 6 hold AVX512-FP16. Map 4 is APX, whose immediates vary. */
	if (encoding->is_vector)
		return encoding->map >= X86_MAP_0F && encoding->map <= 6 && encoding->map != 4;
	if (encoding->map != X86_MAP_0F)
		return encoding->map != X86_MAP_PLAIN;
	return (opcode >= 0x18 && opcode <= 0x1f) || opcode == 0x01 || opcode == 0x0d ||
	       opcode == 0xae || opcode == 0xc7 || opcode == 0xb9 || opcode == 0xff;
}

static bool has_immediate(const struct x86_encoding *encoding)
{
	uint8_t opcode = encoding->opcode;
	if (encoding->map != X86_MAP_0F)
		return encoding->map == X86_MAP_0F3A;
	return (opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
	       (opcode >= 0xc4 && opcode <= 0xc6);
}

unsigned x86_extension_length(struct bytes bytes, bool is_64, const struct x86_encoding *encoding)
{
	if (!is_extension(encoding))
		return 0;
	bool is_vzero = encoding->map == X86_MAP_0F && encoding->opcode == 0x77;
	unsigned length = encoding->operands + has_immediate(encoding) +
			  (is_vzero ? 0 : address_length(bytes, is_64, encoding));
	return length <= MIN(bytes.size, X86_LENGTH_MOST) ? length : 0;
}

bool x86_loads_stack_segment(const struct x86_encoding *encoding)
{
	return encoding->map == X86_MAP_PLAIN &&
	       (encoding->opcode == 0x17 || (encoding->opcode == 0x8e && encoding->reg == 2));
}

bool x86_is_mistaken_for_branch(const struct x86_encoding *encoding)
{
	static const uint8_t others[] = { 0x90, 0x9a, 0x9d, 0xc2, 0xc3, 0xca,
					  0xcb, 0xe8, 0xe9, 0xea, 0xeb };
	return encoding->is_vector && ((encoding->opcode & 0xf0) == 0x70 ||
				       memchr(others, encoding->opcode, sizeof(others)));
}
