#include "tracefs/fetch.h"

#include <string.h>

#include "base/error.h"
#include "tracefs/number.h"

#define WORD_BYTES G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

/* Each take_ function moves *at past what it reads, and returns the problem or NULL. */

size_t fetch_symbol_length(const char *text)
{
	return g_ascii_isdigit(*text) ? 0 : strspn(text, WORD_BYTES ".$");
}

static const char *take_name(const char **at, size_t length, struct fetch_shape *shape)
{
	shape->name = *at;
	shape->name_length = length;
	*at += length;
	return length ? NULL : "a name is missing";
}

static bool take_prefix(const char **at, const char *prefix)
{
	if (!g_str_has_prefix(*at, prefix))
		return false;
	*at += strlen(prefix);
	return true;
}

static const char *take_slot(const char **at, struct fetch_shape *shape)
{
	g_autofree char *digits = g_strndup(*at, strspn(*at, G_CSET_DIGITS));
	guint64 number;
	if (!g_ascii_string_to_unsigned(digits, 10, 0, G_MAXUINT, &number, NULL))
		return "a decimal number is missing";
	*at += strlen(digits);
	shape->number = number;
	return NULL;
}

static const char *take_btf_name(const char **at, struct fetch_shape *shape);

static const char *take_variable(const char **at, struct fetch_shape *shape)
{
	if (take_prefix(at, "retval")) {
		shape->base = FETCH_RETVAL;
	} else if (take_prefix(at, "comm") || take_prefix(at, "COMM")) {
		shape->base = FETCH_COMM;
	} else if (take_prefix(at, "current")) {
		shape->base = FETCH_TASK;
		shape->uses_task = true;
		return take_prefix(at, "->") ? take_btf_name(at, shape) : NULL;
	} else if (take_prefix(at, "stack")) {
		shape->base = g_ascii_isdigit(**at) ? FETCH_STACK_SLOT : FETCH_STACK_POINTER;
		return shape->base == FETCH_STACK_SLOT ? take_slot(at, shape) : NULL;
	} else if (take_prefix(at, "arg")) {
		shape->base = FETCH_ARGUMENT;
		if (**at == '*')
			return "write $params for all arguments";
		const char *problem = take_slot(at, shape);
		return problem || shape->number ? problem : "arguments count from $arg1";
	} else {
		return "there is no such $ variable";
	}
	return NULL;
}

static const char *take_memory(const char **at, struct fetch_shape *shape)
{
	int64_t *offset = (int64_t *)&shape->number;
	if (g_ascii_isdigit(**at)) {
		shape->base = FETCH_ADDRESS;
		return number_take(at, &shape->number) ? NULL : "the address is not a number";
	}
	if (take_prefix(at, "+")) {
		shape->base = FETCH_FILE_OFFSET;
		return number_take_signed(at, offset) ? NULL : "the offset is not a number";
	}
	shape->base = FETCH_SYMBOL;
	const char *problem = take_name(at, fetch_symbol_length(*at), shape);
	if (!problem && (**at == '+' || **at == '-') && !number_take_signed(at, offset))
		return "the offset is not a number";
	return problem;
}

static const char *take_immediate(const char **at, struct fetch_shape *shape)
{
	if (take_prefix(at, "\"")) {
		shape->base = FETCH_TEXT;
		while (g_ascii_isgraph(**at) && !strchr("\":#;=", **at))
			(*at)++;
		return take_prefix(at, "\"")
			       ? NULL
			       : "a string must end in \" and be ASCII without blanks or : # ; =";
	}
	shape->base = FETCH_NUMBER;
	if (g_ascii_isdigit(**at) ? number_take(at, &shape->number)
				  : number_take_signed(at, (int64_t *)&shape->number))
		return NULL;
	return "a 64-bit number must follow the \\";
}

static const char *take_btf_name(const char **at, struct fetch_shape *shape)
{
	shape->base = FETCH_BTF_NAME;
	if (!g_ascii_isalpha(**at) && **at != '_')
		return "there is nothing to read";
	const char *problem;
	do
		problem = take_name(at, strspn(*at, WORD_BYTES), shape);
	while (!problem && (take_prefix(at, "->") || take_prefix(at, ".")));
	return problem;
}

static const char *take_base(const char **at, struct fetch_shape *shape)
{
	if (take_prefix(at, "%")) {
		shape->base = FETCH_REGISTER;
		return take_name(at, strspn(*at, WORD_BYTES), shape);
	}
	if (take_prefix(at, "$"))
		return take_variable(at, shape);
	if (take_prefix(at, "@"))
		return take_memory(at, shape);
	if (take_prefix(at, "\\"))
		return take_immediate(at, shape);
	return take_btf_name(at, shape);
}

static void add_load(struct fetch_shape *shape, uint64_t offset, bool user)
{
	if (shape->loads < FETCH_KEPT_OFFSETS)
		shape->offsets[shape->loads] = offset;
	if (!shape->loads++)
		shape->last_is_user = user && !shape->is_per_cpu[0];
	shape->any_user |= user;
}

static const char *add_per_cpu(struct fetch_shape *shape, bool is_read)
{
	if (is_read)
		add_load(shape, 0, false);
	if (shape->loads > FETCH_KEPT_OFFSETS)
		return "it has more levels of pointers than the kernel allows";
	if (shape->is_per_cpu[shape->loads])
		return "the address is already that of one CPU's copy";
	shape->is_per_cpu[shape->loads] = true;
	shape->per_cpu_steps++;
	return NULL;
}

/* "+8(", "-u16(" or "+-8(" */
static const char *take_load(const char **at, struct fetch_shape *shape)
{
	bool negative = *(*at)++ == '-';
	bool user = take_prefix(at, "u");
	if (!negative)
		negative = take_prefix(at, "-");
	uint64_t offset;
	if (!number_take(at, &offset) || offset > (uint64_t)INT64_MAX + negative)
		return "the offset is not a number";
	add_load(shape, negative ? -offset : offset, user);
	return take_prefix(at, "(") ? NULL : "( must follow the offset";
}

static const char *take_fetch(const char **at, struct fetch_shape *shape)
{
	const char *problem = NULL;
	unsigned depth = 0;
	for (; !problem; depth++) {
		if (**at == '+' || **at == '-')
			problem = take_load(at, shape);
		else if (take_prefix(at, "this_cpu_ptr("))
			problem = add_per_cpu(shape, false);
		else if (take_prefix(at, "this_cpu_read("))
			problem = add_per_cpu(shape, true);
		else
			break;
	}
	if (problem || (problem = take_base(at, shape)))
		return problem;
	if (depth && (shape->base == FETCH_COMM || shape->base == FETCH_TEXT))
		return "a string is not an address";
	for (unsigned i = 0; i < depth; i++)
		if (!take_prefix(at, ")"))
			return ") is missing";
	return **at ? "text is left over" : NULL;
}

bool fetch_parse(const char *text, struct fetch_shape *shape, GError **error)
{
	*shape = (struct fetch_shape){ 0 };
	const char *at = text;
	const char *problem = take_fetch(&at, shape);
	if (!problem)
		return true;
	if (*at)
		error_set(error, ERROR_USAGE, "bad fetch '%s' at '%s': %s", text, at, problem);
	else
		error_set(error, ERROR_USAGE, "bad fetch '%s': %s", text, problem);
	return error_hint(error, "A raw fetch is %%REG, @SYMBOL, @ADDRESS, $argN, $stackN, $stack, "
				 "$retval, $comm, \\NUMBER or +OFFSET(FETCH).");
}

bool fetch_base_is_load(const struct fetch_shape *shape)
{
	if (shape->loads <= FETCH_KEPT_OFFSETS && shape->is_per_cpu[shape->loads])
		return false;
	return shape->base == FETCH_ADDRESS || shape->base == FETCH_SYMBOL ||
	       shape->base == FETCH_FILE_OFFSET;
}

void fetch_wrap_in_loads(struct fetch_shape *shape, unsigned count)
{
	for (unsigned i = FETCH_KEPT_OFFSETS + 1; i--;) {
		shape->is_per_cpu[i] = i >= count && shape->is_per_cpu[i - count];
		if (i < FETCH_KEPT_OFFSETS)
			shape->offsets[i] = i >= count ? shape->offsets[i - count] : 0;
	}
	shape->loads += count;
	shape->last_is_user = false;
}

static const char x86_64_registers[] =
	"ax bx cx dx si di bp sp ip r8 r9 r10 r11 r12 r13 r14 r15 flags cs ss orig_ax";
static const char i386_registers[] = "ax bx cx dx si di bp sp ip flags cs ds es fs gs ss orig_ax";
static const char arm64_registers[] =
	"x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 "
	"x24 x25 x26 x27 x28 x29 x30 lr sp pc pstate";

static const char *registers_of(const char *arch)
{
	static const struct {
		const char *arch;
		const char *registers;
	} known[] = {
		{ "x86_64", x86_64_registers }, { "x86-64", x86_64_registers },
		{ "i386", i386_registers },	{ "i686", i386_registers },
		{ "aarch64", arm64_registers }, { "arm64", arm64_registers },
	};
	for (size_t i = 0; arch && i < G_N_ELEMENTS(known); i++)
		if (g_str_equal(arch, known[i].arch))
			return known[i].registers;
	return NULL;
}

static bool list_has(const char *list, const char *name, size_t length)
{
	for (const char *at = list; *at; at += *at == ' ') {
		size_t word = strcspn(at, " ");
		if (word == length && !strncmp(at, name, length))
			return true;
		at += word;
	}
	return false;
}

bool fetch_check_register(const struct fetch_shape *shape, const char *arch, GError **error)
{
	const char *registers = registers_of(arch);
	if (!registers || list_has(registers, shape->name, shape->name_length))
		return true;
	int length = (int)shape->name_length;
	error_set(error, ERROR_USAGE, "tracefs has no register %%%.*s on %s", length, shape->name,
		  arch);
	/* People write %rdi and %edi for the kernel's %di. */
	if (strchr("re", *shape->name) &&
	    list_has(registers, shape->name + 1, shape->name_length - 1))
		return error_hint(error, "Write %%%.*s.", length - 1, shape->name + 1);
	return error_hint(error, "The registers are: %s", registers);
}
