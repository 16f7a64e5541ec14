#include "elf/sdt_operand.h"

#include <errno.h>
#include <inttypes.h>

#include "base/error.h"

#define NOT_UNDERSTOOD "kp does not understand this operand"
#define TWO_REGISTERS "its address needs an index register, and tracefs cannot add registers"
#define OTHER_REGISTER "it is in a register that tracefs cannot read"
#define THREAD_LOCAL "it is thread-local, which tracefs cannot reach"

/* What tracefs calls each register, then the assembler's names for its 8, 4, 2 and 1 bytes. */
static const char *const x86_registers[][5] = {
	{ "ax", "rax", "eax", "ax", "al" },	  { "bx", "rbx", "ebx", "bx", "bl" },
	{ "cx", "rcx", "ecx", "cx", "cl" },	  { "dx", "rdx", "edx", "dx", "dl" },
	{ "si", "rsi", "esi", "si", "sil" },	  { "di", "rdi", "edi", "di", "dil" },
	{ "bp", "rbp", "ebp", "bp", "bpl" },	  { "sp", "rsp", "esp", "sp", "spl" },
	{ "r8", "r8", "r8d", "r8w", "r8b" },	  { "r9", "r9", "r9d", "r9w", "r9b" },
	{ "r10", "r10", "r10d", "r10w", "r10b" }, { "r11", "r11", "r11d", "r11w", "r11b" },
	{ "r12", "r12", "r12d", "r12w", "r12b" }, { "r13", "r13", "r13d", "r13w", "r13b" },
	{ "r14", "r14", "r14d", "r14w", "r14b" }, { "r15", "r15", "r15d", "r15w", "r15b" },
};

/* Each parser returns why the operand cannot be fetched, or NULL. They cut their text up. */

static const char *x86_register(const char *name, unsigned *size)
{
	for (size_t i = 0; i < G_N_ELEMENTS(x86_registers); i++) {
		for (unsigned column = 1; column < G_N_ELEMENTS(x86_registers[i]); column++) {
			if (g_str_equal(name, x86_registers[i][column])) {
				*size = 16U >> column;
				return x86_registers[i][0];
			}
		}
	}
	return NULL;
}

static bool is_symbol_char(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '.' || c == '$' || c == '@' || (c & 0x80);
}

/* A sum of numbers and at most one symbol: "-28", "8+table", "table-4". */
static const char *parse_sum(const char *at, struct sdt_operand *operand)
{
	uint64_t sum = 0;
	do {
		bool is_negative = *at == '-';
		at += *at == '-' || *at == '+';
		const char *end = at;
		while (is_symbol_char(*end))
			end++;
		if (end == at || (*end && *end != '+' && *end != '-'))
			return NOT_UNDERSTOOD;

		if (g_ascii_isdigit(*at)) {
			char *digits_end;
			errno = 0;
			uint64_t number = g_ascii_strtoull(at, &digits_end, 0);
			if (digits_end != end || errno)
				return NOT_UNDERSTOOD;
			sum += is_negative ? -number : number;
		} else if (is_negative || operand->symbol) {
			return NOT_UNDERSTOOD;
		} else {
			operand->symbol = g_strndup(at, (size_t)(end - at));
		}
		at = end;
	} while (*at);
	operand->offset = (int64_t)sum;
	return NULL;
}

static const char *x86_parse_register(const char *name, struct sdt_operand *operand)
{
	if (*name >= 'a' && *name <= 'd' && g_str_equal(name + 1, "h")) {
		operand->kind = SDT_HIGH_BYTE;
		operand->base = x86_registers[*name - 'a'][0];
		return operand->is_signed && operand->size
			       ? "it is a signed high byte, which tracefs could only show as unsigned"
			       : NULL;
	}
	unsigned size;
	operand->kind = SDT_REGISTER;
	operand->base = x86_register(name, &size);
	if (!operand->base)
		return OTHER_REGISTER;
	if (operand->size == 8 && size == 4)
		return "the note names only the low half of its 64 bits";
	if (!operand->size || (operand->size > size && operand->size <= 8))
		operand->size = size;
	return NULL;
}

/* Takes a relocation such as @GOTOFF off the symbol. */
static const char *x86_settle_symbol(struct sdt_operand *operand)
{
	char *relocation = operand->symbol ? strchr(operand->symbol, '@') : NULL;
	if (!relocation)
		return NULL;
	if (!g_str_equal(relocation, "@GOTOFF") || !operand->base)
		return strcasestr(relocation, "poff") ? THREAD_LOCAL : NOT_UNDERSTOOD;
	/* The register holds the address of the GOT, so the sum is the symbol itself. */
	*relocation = 0;
	operand->base = NULL;
	return NULL;
}

static const char *x86_parse_base(char *text, struct sdt_operand *operand)
{
	if (strchr(text, ','))
		return TWO_REGISTERS;
	if (*text != '%' || !g_str_has_suffix(text, ")"))
		return NOT_UNDERSTOOD;
	text[strlen(text) - 1] = 0;
	if (g_str_equal(text, "%rip"))
		return operand->symbol ? NULL : NOT_UNDERSTOOD;
	unsigned size;
	operand->base = x86_register(text + 1, &size);
	return operand->base ? NULL : OTHER_REGISTER;
}

static const char *x86_parse(char *text, struct sdt_operand *operand)
{
	unsigned size;
	if (g_str_has_prefix(text, "%fs:") || g_str_has_prefix(text, "%gs:"))
		return THREAD_LOCAL;
	/* With -masm=intel a register has no sign. */
	if (*text == '%' || x86_register(text, &size))
		return x86_parse_register(text + (*text == '%'), operand);
	if (*text == '$') {
		operand->kind = SDT_CONSTANT;
		return parse_sum(text + 1, operand);
	}

	char *base = strchr(text, '(');
	if (base)
		*base++ = 0;
	const char *reason = *text ? parse_sum(text, operand) : NULL;
	if (!reason && base)
		reason = x86_parse_base(base, operand);
	if (reason || (!operand->base && !operand->symbol))
		return reason ? reason : NOT_UNDERSTOOD;
	operand->kind = operand->symbol ? SDT_SYMBOL : SDT_MEMORY;
	return x86_settle_symbol(operand);
}

static const char *arm64_register(const char *name)
{
	guint64 number;
	if (g_str_equal(name, "sp"))
		return "sp";
	if ((*name != 'x' && *name != 'w') ||
	    !g_ascii_string_to_unsigned(name + 1, 10, 0, 30, &number, NULL))
		return NULL;
	g_autofree char *wide = g_strdup_printf("x%u", (unsigned)number);
	return g_intern_string(wide);
}

/* "x8]", "sp, 12]" or "x0, #:lo12:table]". */
static const char *arm64_parse_memory(char *text, struct sdt_operand *operand)
{
	if (!g_str_has_suffix(text, "]"))
		return NOT_UNDERSTOOD;
	text[strlen(text) - 1] = 0;
	char *offset = strchr(text, ',');
	if (offset)
		*offset++ = 0;
	operand->kind = SDT_MEMORY;
	operand->base = arm64_register(g_strstrip(text));
	if (!operand->base || !offset)
		return operand->base ? NULL : NOT_UNDERSTOOD;

	offset += strspn(offset, " #");
	if (g_ascii_isalpha(*offset))
		return TWO_REGISTERS;
	if (g_str_has_prefix(offset, ":lo12:")) {
		/* The register holds the symbol's page. */
		operand->kind = SDT_SYMBOL;
		operand->base = NULL;
		offset += strlen(":lo12:");
	}
	const char *reason = parse_sum(g_strchomp(offset), operand);
	return reason || !operand->symbol == (operand->kind == SDT_MEMORY) ? reason
									   : NOT_UNDERSTOOD;
}

static const char *arm64_parse(char *text, struct sdt_operand *operand)
{
	if (*text == '[')
		return arm64_parse_memory(text + 1, operand);
	operand->kind = SDT_CONSTANT;
	if (g_str_equal(text, "xzr") || g_str_equal(text, "wzr"))
		return NULL;
	if (!g_ascii_isalpha(*text)) {
		const char *reason = parse_sum(text + (*text == '#'), operand);
		return operand->symbol ? NOT_UNDERSTOOD : reason;
	}
	operand->kind = SDT_REGISTER;
	operand->base = arm64_register(text);
	return operand->base ? NULL : OTHER_REGISTER;
}

/* The length of the "-4@" or "8f@" that starts @text, or 0. */
static size_t size_prefix_length(const char *text)
{
	const char *digits = text + (*text == '-');
	const char *at = digits + strspn(digits, "0123456789");
	if (at == digits)
		return 0;
	at += *at == 'f';
	return *at == '@' ? (size_t)(at + 1 - text) : 0;
}

static struct sdt_operand operand_parse(unsigned machine, const char *start, size_t length)
{
	size_t prefix = size_prefix_length(start);
	struct sdt_operand operand = {
		.text = g_strndup(start + prefix, length - prefix),
		/* Without a size an argument is a long. */
		.is_signed = !prefix || *start == '-',
		.is_float = prefix && start[prefix - 2] == 'f',
	};
	if (prefix)
		operand.size = (unsigned)MIN(strtoul(start + (*start == '-'), NULL, 10), UINT_MAX);
	bool has_odd_size = prefix && operand.size != 1 && operand.size != 2 && operand.size != 4 &&
			    operand.size != 8;

	g_autofree char *text = g_strdup(operand.text);
	if (has_odd_size)
		operand.reason = "tracefs reads only values of 1, 2, 4 or 8 bytes";
	else if (machine == EM_X86_64 || machine == EM_386)
		operand.reason = x86_parse(text, &operand);
	else if (machine == EM_AARCH64)
		operand.reason = arm64_parse(text, &operand);
	else
		operand.reason = "kp does not know the registers of this architecture";

	if (!operand.size)
		operand.size = machine == EM_386 ? 4 : 8;
	if (operand.reason)
		operand.kind = SDT_UNFETCHABLE;
	return operand;
}

/* An operand may hold blanks: "8@[sp, 12]". Where they have sizes, only a size starts the next. */
static size_t operand_length(const char *start)
{
	bool has_size = size_prefix_length(start);
	bool in_brackets = false;
	const char *at = start;
	while (*at) {
		size_t blanks = strspn(at, " \t");
		bool is_next = has_size ? size_prefix_length(at + blanks) : !in_brackets;
		if (blanks && (is_next || !at[blanks]))
			break;
		in_brackets = *at == '[' || (in_brackets && *at != ']');
		at += MAX(blanks, 1);
	}
	return (size_t)(at - start);
}

static void operand_clear(void *data)
{
	struct sdt_operand *operand = data;
	g_free(operand->text);
	g_free(operand->symbol);
}

GArray *sdt_operands_parse(unsigned machine, const char *arguments, GError **error)
{
	g_autoptr(GArray) operands = g_array_new(FALSE, FALSE, sizeof(struct sdt_operand));
	g_array_set_clear_func(operands, operand_clear);
	/* Early versions of <sys/sdt.h> wrote ":" for no arguments. */
	const char *at = g_str_equal(arguments, ":") ? "" : arguments;
	for (at += strspn(at, " \t"); *at; at += strspn(at, " \t")) {
		if (operands->len == SDT_OPERANDS_MOST) {
			error_set(error, ERROR_LIMIT, "the marker has more than %d arguments",
				  SDT_OPERANDS_MOST);
			return NULL;
		}
		size_t length = operand_length(at);
		struct sdt_operand operand = operand_parse(machine, at, length);
		g_array_append_val(operands, operand);
		at += length;
	}
	return g_steal_pointer(&operands);
}

static bool find_variable(const symbol_table *symbols, const char *name, uint64_t *address,
			  GError **error)
{
	if (g_str_has_prefix(name, ".L"))
		return error_set(error, ERROR_UNSUPPORTED,
				 "it is at the assembler's label %s, which the file does not keep",
				 name);
	g_autoptr(GPtrArray) found = symbols ? symbol_table_named(symbols, name) : NULL;
	if (!found || !found->len)
		return error_set(error, ERROR_UNSUPPORTED,
				 "it needs the symbol %s, which was stripped from the file", name);
	const struct symbol *first = found->pdata[0];
	const struct symbol *last = found->pdata[found->len - 1];
	*address = first->address;
	return first->address == last->address ||
	       error_set(error, ERROR_UNSUPPORTED, "the file has several variables called %s",
			 name);
}

bool sdt_operand_displacement(const struct sdt_operand *operand, const symbol_table *symbols,
			      uint64_t *displacement, GError **error)
{
	*displacement = 0;
	if (operand->symbol && !find_variable(symbols, operand->symbol, displacement, error))
		return false;
	*displacement += (uint64_t)operand->offset;
	return true;
}

char *sdt_operand_fetch(const struct sdt_operand *operand, unsigned machine,
			const symbol_table *symbols, uint64_t address, GError **error)
{
	if (operand->kind == SDT_UNFETCHABLE) {
		error_set(error, ERROR_UNSUPPORTED, "%s", operand->reason);
		return NULL;
	}
	if (operand->kind == SDT_REGISTER || operand->kind == SDT_HIGH_BYTE)
		return g_strconcat("%", operand->base, NULL);

	/* A symbol is a constant, or is added to a register, only in code that is never moved. */
	uint64_t value;
	if (!sdt_operand_displacement(operand, symbols, &value, error))
		return NULL;
	if (operand->kind == SDT_CONSTANT)
		return g_strdup_printf("\\%" PRId64, (int64_t)value);
	if (operand->base)
		return g_strdup_printf("%+" PRId64 "(%%%s)", (int64_t)value, operand->base);
	/* Not @+OFFSET, which many kernels add twice. */
	return g_strdup_printf("%+" PRId64 "(%%%s)", (int64_t)(value - address),
			       machine == EM_AARCH64 ? "pc" : "ip");
}

const char *sdt_operand_type(const struct sdt_operand *operand)
{
	static const char *const types[][4] = {
		{ "u8", "u16", "u32", "u64" },
		{ "s8", "s16", "s32", "s64" },
		{ "x8", "x16", "x32", "x64" },
	};
	if (operand->kind == SDT_HIGH_BYTE)
		return "b8@8/16";
	return types[operand->is_float ? 2 : operand->is_signed]
		    [MIN(g_bit_storage(operand->size) - 1, 3)];
}
