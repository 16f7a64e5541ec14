#include "bpf/bind.h"

#include "base/error.h"
#include "elf/running_kernel.h"

enum {
	WORD_BYTES = 8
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

struct binder {
	struct binding *known;
	const struct hit_site *site;
	GError **error;
};

static bool is_x86(const struct arch *arch)
{
	return arch != &arch_arm64;
}

static const expr *kernel_word(const expr *base, uint64_t offset)
{
	return expr_load(expr_offset(base, offset), WORD_BYTES, SPACE_KERNEL);
}

bool bind_file_name(struct plan_field *wanted, failure *why)
{
	enum fetch_type_kind kind = wanted->fetch_type.kind;
	if (!wanted->value || (kind != FETCH_TYPE_DENTRY_NAME && kind != FETCH_TYPE_FILE_NAME))
		return true;
	static struct name_offsets offsets;
	g_autoptr(GError) error = NULL;
	if (!offsets.dentry_name && !kernel_offsets_for_names(&offsets, &error))
		return failure_set(why, FAILURE_BACKEND, "cannot be read: %s", error->message);
	if (kind == FETCH_TYPE_FILE_NAME)
		wanted->value = kernel_word(wanted->value, offsets.file_dentry);
	wanted->value = kernel_word(wanted->value, offsets.dentry_name);
	wanted->is_member = true;
	return true;
}

static bool accept(G_GNUC_UNUSED const struct field_job *job, struct plan_field *wanted,
		   failure *why)
{
	if (!wanted->value)
		return failure_set(why, FAILURE_BACKEND,
				   "is a fetch that only the kernel's own parser understands");
	return bind_file_name(wanted, why);
}

const struct backend bpf_backend = {
	.computes = true, .has_entry_values = true, .is_general = true, .accept = accept
};

void binding_clear(struct binding *known)
{
	g_clear_pointer(&known->symbols, kallsyms_free);
	g_clear_pointer(&known->sections, g_hash_table_unref);
}

static const struct symbol *find_in(kallsyms *symbols, const char *module, const char *name)
{
	const symbol_table *table = kallsyms_table(symbols, module);
	return table ? symbol_table_find(table, name) : NULL;
}

/* In @module first, which may be NULL. The start comes early, and spares reading the list. */
static bool find_symbol(struct binding *known, const char *module, const char *name,
			uint64_t *address, GError **error)
{
	if (g_str_equal(name, arch_of_host() == &arch_arm64 ? "_stext" : "_text")) {
		bool is_found =
			known->text || kallsyms_find(KALLSYMS_PATH, name, &known->text, error);
		*address = known->text;
		return is_found;
	}
	if (!known->symbols)
		known->symbols = kallsyms_read(KALLSYMS_PATH, KALLSYMS_ADDRESSES, error);
	if (!known->symbols)
		return false;
	const struct symbol *symbol = find_in(known->symbols, module, name);
	symbol = symbol ? symbol : find_in(known->symbols, NULL, name);
	const GPtrArray *modules = kallsyms_modules(known->symbols);
	for (guint i = 0; !symbol && i < modules->len; i++)
		symbol = find_in(known->symbols, modules->pdata[i], name);
	if (symbol) {
		*address = symbol->address;
		return true;
	}
	error_set(error, ERROR_NOT_FOUND, "the running kernel has no symbol '%s'", name);
	return module && error_hint(error, "Load its module first: sudo modprobe %s", module);
}

static const expr *bind_symbol(const struct binder *binder, const expr *node)
{
	uint64_t address;
	return find_symbol(binder->known, binder->site->planned->def->place.module, node->name,
			   &address, binder->error)
		       ? expr_constant(address)
		       : NULL;
}

static const expr *bind_register(const struct binder *binder, const expr *node)
{
	const struct arch *arch = hit_site_arch(binder->site);
	const char *name = arch_register_name(arch, (unsigned)node->number);
	const char *const *names = is_x86(arch) ? x86_64_registers : arm64_registers;
	for (unsigned i = 0; names[i]; i++)
		if (g_str_equal(names[i], g_str_equal(name, "lr") ? "x30" : name)) {
			binder->known->registers |= UINT64_C(1) << i;
			return expr_leaf(node->op, i);
		}
	error_set(binder->error, ERROR_USAGE, "this processor has no register %%%s", name);
	return NULL;
}

static const expr *use_input(struct binding *known, enum expr_input input)
{
	known->inputs |= 1U << input;
	return expr_leaf(EXPR_INPUT, input);
}

static const expr *bind_thread_pointer(const struct binder *binder)
{
	struct binding *known = binder->known;
	uint32_t offset;
	if (!known->thread_pointer && kernel_offsets_for_thread_pointer(&offset, binder->error))
		known->thread_pointer = kernel_word(use_input(known, INPUT_TASK), offset);
	return known->thread_pointer;
}

/* At a uretprobe, only the kernel's notes on the task say where the function began. */
static const expr *bind_link_address(const struct binder *binder, const expr *node)
{
	struct binding *known = binder->known;
	struct uprobe_offsets offsets;
	if (!known->uprobe_address && kernel_offsets_for_uprobes(&offsets, binder->error)) {
		const expr *notes = kernel_word(use_input(known, INPUT_TASK), offsets.task_utask);
		known->uprobe_address = kernel_word(kernel_word(notes, offsets.utask_dispatch),
						    offsets.dispatch_address);
	}
	return known->uprobe_address ? expr_offset(known->uprobe_address,
						   node->number - binder->site->planned->address)
				     : NULL;
}

static const expr *bind_per_cpu(const struct binder *binder, const expr *node)
{
	uint64_t offsets;
	if (!find_symbol(binder->known, NULL, "__per_cpu_offset", &offsets, binder->error))
		return NULL;
	const expr *own = expr_binary(EXPR_MULTIPLY, use_input(binder->known, INPUT_CPU),
				      expr_constant(WORD_BYTES));
	return expr_binary(EXPR_ADD, kernel_word(own, offsets), node->operands[0]);
}

static const expr *bind_load(const struct binder *binder, const expr *node)
{
	if (!hit_site_is_user(binder->site))
		return node;
	unsigned bits = hit_site_arch(binder->site)->address_size * CHAR_BIT;
	return expr_load(expr_extend(node->operands[0], bits, false), (unsigned)node->number,
			 SPACE_USER);
}

static const expr *bind_node(const expr *node, void *data)
{
	const struct binder *binder = data;
	switch (node->op) {
	case EXPR_REGISTER:
	case EXPR_ENTRY_REGISTER:
		return bind_register(binder, node);
	case EXPR_SYMBOL:
		return bind_symbol(binder, node);
	case EXPR_LINK_ADDRESS:
		return bind_link_address(binder, node);
	case EXPR_INPUT:
		return node->number == INPUT_THREAD_POINTER
			       ? bind_thread_pointer(binder)
			       : use_input(binder->known, node->number);
	case EXPR_PER_CPU:
		return bind_per_cpu(binder, node);
	case EXPR_LOAD:
		return bind_load(binder, node);
	default:
		return node;
	}
}

bool binding_apply(struct binding *known, const struct hit_site *site, const expr *tree,
		   const expr **bound, GError **error)
{
	*bound =
		tree ? expr_rewrite(tree, bind_node, &(struct binder){ known, site, error }) : NULL;
	return *bound || !tree;
}

/* This spares reading all of kallsyms. */
static bool find_in_module(struct binding *known, const struct hit_site *site, uint64_t *address)
{
	const image *found = site->opened ? site->opened->image : NULL;
	if (!found || !found->module || !found->running || !hit_site_code(site))
		return false;
	const struct elf_section *section = elf_file_section_at(
		found->debug ? found->debug : found->code, site->planned->address);
	if (!section)
		return false;
	known->sections = known->sections ? known->sections : g_hash_table_new(NULL, NULL);
	void *start;
	if (!g_hash_table_lookup_extended(known->sections, section, NULL, &start)) {
		start = GSIZE_TO_POINTER(
			running_kernel_section_address(found->module, section->name));
		g_hash_table_insert(known->sections, (void *)section, start);
	}
	*address = GPOINTER_TO_SIZE(start) + site->planned->address - section->address;
	/* To a user who may not see it, the kernel shows 0 or a hash of 32 bits. */
	return GPOINTER_TO_SIZE(start) > UINT32_MAX;
}

bool binding_find_address(struct binding *known, const struct hit_site *site, uint64_t *address,
			  GError **error)
{
	const struct probe_place *place = &site->planned->def->place;
	uint64_t base = 0;
	if (find_in_module(known, site, address))
		return true;
	if (!hit_site_is_user(site) && place->symbol &&
	    !find_symbol(known, place->module, place->symbol, &base, error))
		return false;
	*address = base + place->offset;
	return true;
}

bool binding_find_ip(struct binding *known, const struct hit_site *site, uint64_t *ip,
		     GError **error)
{
	if (!binding_find_address(known, site, ip, error))
		return false;
	/* At a kprobe on x86, as if an int3 had just run. */
	*ip += !hit_site_is_user(site) && is_x86(hit_site_arch(site));
	return true;
}

/* x86 has it in a per-CPU variable, or for some years in a struct of them; arm64 in the task. */
static bool find_preempt_count(struct binding *known, struct preempt_count_place *place,
			       GError **error)
{
	uint64_t offsets, address;
	__u32 member = 0;
	bool is_alone = find_symbol(known, NULL, "__preempt_count", &address, NULL);
	bool is_per_cpu = is_alone || find_symbol(known, NULL, "pcpu_hot", &address, NULL);
	if ((!is_alone && !kernel_offsets_for_preempt_count(is_per_cpu, &member, error)) ||
	    (is_per_cpu && !find_symbol(known, NULL, "__per_cpu_offset", &offsets, error)))
		return false;
	place->per_cpu_offsets = is_per_cpu ? offsets : 0;
	place->offset = (is_per_cpu ? address : 0) + member;
	return true;
}

bool binding_find_preempt_count(struct binding *known, struct preempt_count_place *place,
				GError **error)
{
	enum {
		HARDIRQ_AND_NMI = 0x00ff0000,
		/* Kernels that count how often interrupts are disabled have that in those bits. */
		MOVED_HARDIRQ_AND_NMI = 0x7f000000,
	};
	uint64_t address;
	if (!find_preempt_count(known, place, error))
		return error_hint(error,
				  "A graph needs that to keep interrupts out of a task's tree, "
				  "and so a kernel with CONFIG_KALLSYMS_ALL.");
	place->hardirq_mask =
		find_symbol(known, NULL, "local_interrupt_disable_state", &address, NULL)
			? MOVED_HARDIRQ_AND_NMI
			: HARDIRQ_AND_NMI;
	return true;
}
