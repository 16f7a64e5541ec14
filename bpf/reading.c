#include "bpf/reading.h"

#include <string.h>

#include "base/error.h"
#include "elf/arch.h"
#include "events/site_condition.h"
#include "tracefs/fetch.h"
#include "tracefs/type.h"

enum {
	WORD_BYTES = 8,
	WORD_BITS = 64,
};

/* In the order of struct pt_regs. */
static const char *const x86_64_registers[] = { "r15",	 "r14", "r13", "r12",	  "bp", "bx",
						"r11",	 "r10", "r9",  "r8",	  "ax", "cx",
						"dx",	 "si",	"di",  "orig_ax", "ip", "cs",
						"flags", "sp",	"ss",  NULL };
static const char *const arm64_registers[] = { "x0",  "x1",  "x2",  "x3",  "x4",  "x5",	    "x6",
					       "x7",  "x8",  "x9",  "x10", "x11", "x12",    "x13",
					       "x14", "x15", "x16", "x17", "x18", "x19",    "x20",
					       "x21", "x22", "x23", "x24", "x25", "x26",    "x27",
					       "x28", "x29", "x30", "sp",  "pc",  "pstate", NULL };

static bool is_x86(void)
{
	return arch_of_host() == &arch_x86_64;
}

void kernel_addresses_clear(struct kernel_addresses *addresses)
{
	g_clear_pointer(&addresses->symbols, kallsyms_free);
}

static const struct symbol *find_in(kallsyms *symbols, const char *module, const char *name)
{
	const symbol_table *table = kallsyms_table(symbols, module);
	return table ? symbol_table_find(table, name) : NULL;
}

bool kernel_addresses_find(struct kernel_addresses *addresses, const char *module, const char *name,
			   uint64_t *address, GError **error)
{
	if (!module && g_str_equal(name, "_text")) {
		bool known = addresses->text ||
			     kallsyms_find(KALLSYMS_PATH, name, &addresses->text, error);
		*address = addresses->text;
		return known;
	}
	if (!addresses->symbols)
		addresses->symbols = kallsyms_read(KALLSYMS_PATH, KALLSYMS_ADDRESSES, error);
	if (!addresses->symbols)
		return false;
	const struct symbol *symbol = find_in(addresses->symbols, module, name);
	const GPtrArray *modules = kallsyms_modules(addresses->symbols);
	for (guint i = 0; !symbol && !module && i < modules->len; i++)
		symbol = find_in(addresses->symbols, modules->pdata[i], name);
	if (symbol) {
		*address = symbol->address;
		return true;
	}
	error_set(error, ERROR_NOT_FOUND, "the running kernel has no symbol '%s'", name);
	return module ? error_hint(error, "Load its module first: sudo modprobe %s", module)
		      : false;
}

static bool set_register(struct reading *reading, const char *name)
{
	const char *const *names = is_x86() ? x86_64_registers : arm64_registers;
	reading->base = READING_REGISTER;
	for (reading->reg = 0; names[reading->reg]; reading->reg++)
		if (g_str_equal(names[reading->reg], g_str_equal(name, "lr") ? "x30" : name))
			return true;
	return false;
}

/* Until finish(), `loads` counts every load, and the value so far is a word. */
static void add_load(struct reading *reading, uint64_t offset)
{
	reading->offsets[reading->loads++] += offset;
}

static void set_stack_slot(struct reading *reading, uint64_t offset)
{
	set_register(reading, "sp");
	add_load(reading, offset);
}

static void set_argument(struct reading *reading, uint64_t number)
{
	const struct arch *arch = arch_of_host();
	if (number <= arch->argument_register_count)
		set_register(reading,
			     arch_register_name(arch, arch->argument_registers[number - 1]));
	else
		set_stack_slot(reading,
			       arch->stack_arguments_offset +
				       (number - 1 - arch->argument_register_count) * WORD_BYTES);
}

static bool refuse(const struct fetch_argument *argument, const char *reason, GError **error)
{
	g_autofree char *text = fetch_argument_format(argument);
	return error_set(error, ERROR_UNSUPPORTED, "kp cannot read '%s' in BPF: %s", text, reason);
}

static bool set_base(struct reading *reading, const struct fetch_shape *shape, const probe_def *def,
		     const struct fetch_argument *argument, struct kernel_addresses *addresses,
		     GError **error)
{
	const struct arch *arch = arch_of_host();
	g_autofree char *name = g_strndup(shape->name, shape->name_length);
	uint64_t address = 0;
	reading->base = READING_ZERO;
	switch (shape->base) {
	case FETCH_REGISTER:
		return set_register(reading, name) || refuse(argument, "no such register", error);
	case FETCH_STACK_POINTER:
		return set_register(reading, "sp");
	case FETCH_RETVAL:
		return set_register(reading, arch_register_name(arch, arch->result_registers[0]));
	case FETCH_STACK_SLOT:
		set_stack_slot(reading, shape->number * WORD_BYTES);
		return true;
	case FETCH_ARGUMENT:
		set_argument(reading, shape->number);
		return !def->is_return || refuse(argument, "it is gone at the return", error);
	case FETCH_SYMBOL:
		if (!kernel_addresses_find(addresses, NULL, name, &address, error))
			return false;
		G_GNUC_FALLTHROUGH;
	case FETCH_ADDRESS:
		add_load(reading, address + shape->number);
		return true;
	case FETCH_FILE_OFFSET:
		reading->base = def->is_return ? READING_ENTRY_ADDRESS : READING_REGISTER;
		reading->reg = REGISTER_IP;
		add_load(reading, shape->number - def->place.offset);
		return true;
	case FETCH_NUMBER:
		reading->offsets[0] = shape->number;
		return true;
	case FETCH_COMM:
		reading->end = READING_COMM;
		return true;
	default:
		return refuse(argument, "only the kernel's probe parser knows that fetch", error);
	}
}

static struct cut cut_to(unsigned bits, unsigned lowest, bool is_signed)
{
	if (!bits || bits + lowest > WORD_BITS)
		return (struct cut){ 0 };
	return (struct cut){ WORD_BITS - bits - lowest, WORD_BITS - bits, is_signed };
}

/* The last load is of the type's size; a string starts where that load would read. */
static void finish(struct reading *reading, const struct fetch_type *type)
{
	reading->scale = 1;
	if (reading->loads) {
		reading->loads--;
		reading->end = READING_LOAD;
	}
	if (fetch_type_is_string(type)) {
		reading->end = reading->end == READING_COMM ? READING_COMM : READING_STRING;
		return;
	}
	unsigned bits = type->kind == FETCH_TYPE_CHAR ? CHAR_BIT
			: type->bits		      ? type->bits
						      : WORD_BITS;
	reading->size = bits / CHAR_BIT;
	reading->recorded = type->kind == FETCH_TYPE_BITFIELD
				    ? cut_to(type->width, type->shift, false)
				    : cut_to(bits, 0, type->kind == FETCH_TYPE_SIGNED);
}

bool reading_set(struct reading *reading, const struct watched_site *site, guint index,
		 struct kernel_addresses *addresses, GError **error)
{
	const struct fetch_argument *argument = probe_def_argument(site->def, index);
	struct fetch_shape shape;
	struct fetch_type type = { 0 };
	if (!fetch_parse(argument->fetch, &shape, error) ||
	    (argument->type && !fetch_type_parse(argument->type, &type, error)))
		return false;
	if (type.count)
		return refuse(argument, "it is an array; name one element, or add :string", error);
	if (type.kind == FETCH_TYPE_DENTRY_NAME || type.kind == FETCH_TYPE_FILE_NAME)
		return refuse(argument, "name the member, as in dentry->d_name.name:string", error);
	if (shape.loads >= READING_LOADS_MOST)
		return refuse(argument, "it follows too many pointers", error);

	memset(reading, 0, sizeof(*reading));
	if (!set_base(reading, &shape, site->def, argument, addresses, error))
		return false;
	for (unsigned i = shape.loads; i--;)
		add_load(reading, shape.offsets[i]);
	finish(reading, &type);
	if (site->meanings && reading->end <= READING_LOAD) {
		const struct argument_meaning *meaning =
			&g_array_index(site->meanings, struct argument_meaning, index);
		reading->scale = meaning->scale;
		reading->addend = meaning->addend;
		reading->computed = cut_to(meaning->bits, 0, meaning->is_signed);
	}
	return true;
}

void reading_set_caller(struct reading *reading, const struct watched_site *site)
{
	if (!site->frame_register || site->def->is_return || site->lacks_caller ||
	    !(is_x86() || site->is_function_entry))
		return;
	set_register(reading, is_x86() ? site->frame_register : "lr");
	if (is_x86())
		add_load(reading, site->frame_offset - WORD_BYTES);
	finish(reading, &(struct fetch_type){ 0 });
}

void reading_set_frame(struct frame_place *frame, const struct watched_site *site)
{
	struct reading reading = { 0 };
	set_register(&reading, site->frame_register);
	frame->reg = reading.reg;
	frame->offset = site->frame_offset;
}

void reading_set_rule(struct site_rule *rule, const struct watched_site *site)
{
	struct condition condition = site_condition_of(site->def);
	struct reading reading = { 0 };
	if (condition.reg && set_register(&reading, condition.reg)) {
		rule->test = condition.test;
		rule->reg = reading.reg;
	}
	rule->step = (__u8)site->step;
	rule->chain = site->chain;
	rule->is_go = site->step && site->is_go;
	rule->is_tail_call = site->is_tail_call;
}
