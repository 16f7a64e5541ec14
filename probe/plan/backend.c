#include "probe/plan/backend.h"

#include "probe/plan/fetch_text.h"
#include "probe/variables/per_cpu.h"
#include "probe/variables/thread_local.h"

struct binder {
	bool has_own_cpu; /* The tree picks a CPU's copy, so it may name a per-CPU symbol. */
	const struct field_job *job;
	failure *why;
};

static const expr *bind_address(const struct binder *binder, const expr *node)
{
	const struct fetch_place *place = binder->job->place;
	target *opened = place->target;
	if (!fetch_check_data(place, node->number, binder->why))
		return NULL;
	if (target_is_program(opened) && elf_file_header(opened->image->code)->e_type == ET_EXEC)
		return expr_constant(node->number);
	if (target_is_program(opened))
		return place->moment == MOMENT_PROBE
			       ? expr_register(place->arch->instruction_pointer,
					       node->number - place->address)
			       : node;
	uint64_t offset;
	const char *symbol = target_data_anchor(opened, node->number, false, &offset);
	if (symbol)
		return expr_offset(expr_symbol(symbol), offset);
	failure_set(binder->why, FAILURE_NO_SYMBOL, "has no symbol with a unique name near it");
	return NULL;
}

/* The symbol of a per-CPU variable is only an offset, or the address of a template. */
static bool check_symbol(const struct binder *binder, const char *name)
{
	return binder->has_own_cpu || !target_symbol_is_per_cpu(binder->job->place->target, name) ||
	       failure_set(binder->why, FAILURE_PER_CPU, PER_CPU_REASON);
}

static bool is_changed(const struct fetch_place *place, const expr *node)
{
	if (node->op == EXPR_LOAD)
		return place->changes.memory;
	return node->op == EXPR_REGISTER && node->number != place->arch->instruction_pointer &&
	       node->number < place->arch->register_count &&
	       place->changes.registers >> node->number & 1;
}

static const expr *bind_node(const expr *node, void *data);

static const expr *bind_thread_local(const struct binder *binder, const expr *node)
{
	const expr *address =
		thread_local_address(binder->job->place->target, node->number, binder->why);
	return address ? expr_rewrite(address, bind_node, (void *)binder) : NULL;
}

/* What was bound for the probe's own instruction is read at the function's first. */
static const expr *move_to_entry(const expr *node, void *data)
{
	const struct field_job *job = data;
	unsigned pointer = job->place->arch->instruction_pointer;
	if (node->op == EXPR_LINK_ADDRESS)
		return expr_register(pointer, node->number - job->site->function_address);
	return node == expr_register(pointer, 0)
		       ? expr_offset(node, job->place->address - job->site->function_address)
		       : node;
}

static const expr *bind_node(const expr *node, void *data)
{
	const struct binder *binder = data;
	if (is_changed(binder->job->place, node))
		return fetch_refuse_changed(binder->why) ? node : NULL;
	switch (node->op) {
	case EXPR_SYMBOL:
		return check_symbol(binder, node->name) ? node : NULL;
	case EXPR_LINK_ADDRESS:
		return bind_address(binder, node);
	case EXPR_THREAD_LOCAL:
		return bind_thread_local(binder, node);
	case EXPR_AT_ENTRY:
		return expr_rewrite(node, move_to_entry, (void *)binder->job);
	default:
		return node;
	}
}

/* On one instruction, nothing says that the probe which saves them would run first. */
static bool can_have_entry_values(const struct backend *chosen, const struct field_job *job)
{
	enum {
		ENDBR_BYTES = 4 /* The kernel moves a probe past it. */
	};
	uint64_t distance = job->site->address - job->site->function_address;
	return chosen->has_entry_values && job->site->can_save_entry &&
	       (job->place->moment == MOMENT_RETURN ||
		distance > (target_is_program(job->place->target) ? 0 : ENDBR_BYTES));
}

const expr *backend_bind_tree(const struct field_job *job, const expr *tree, failure *why)
{
	return expr_rewrite(tree, bind_node,
			    &(struct binder){ expr_has(tree, EXPR_PER_CPU), job, why });
}

static bool bind(const struct backend *chosen, const struct field_job *job,
		 struct plan_field *wanted, failure *why)
{
	if (!wanted->value)
		return true;
	if (wanted->storage.in_memory && job->place->changes.memory)
		return fetch_refuse_changed(why);
	if (plan_field_needs_entry(wanted) && !can_have_entry_values(chosen, job))
		return failure_set_absence(why, ABSENCE_ENTRY_VALUE, job->place->arch);
	if ((expr_has(wanted->value, EXPR_THREAD_LOCAL) ||
	     (wanted->length && expr_has(wanted->length, EXPR_THREAD_LOCAL))) &&
	    !thread_local_check(job->place->arch, why))
		return false;
	if (!chosen->is_general && expr_has(wanted->value, EXPR_THREAD_LOCAL))
		return failure_set_absence(why, ABSENCE_THREAD_LOCAL, job->place->arch);
	const expr **trees[] = { &wanted->value, &wanted->length };
	for (size_t i = 0; i < G_N_ELEMENTS(trees) && *trees[i]; i++) {
		*trees[i] = backend_bind_tree(job, *trees[i], why);
		if (!*trees[i])
			return false;
	}
	return true;
}

bool backend_add_field(const struct backend *chosen, const struct field_job *job,
		       struct plan_field *wanted, failure *why)
{
	if ((chosen->computes && !bind(chosen, job, wanted, why)) ||
	    (chosen->accept && !chosen->accept(job, wanted, why)))
		return false;
	g_array_append_vals(job->site->fields, wanted, 1);
	*wanted = (struct plan_field){ 0 };
	return true;
}

const struct backend ablest_backend = { .computes = true,
					.has_entry_values = true,
					.is_general = true };

bool backend_could_compute(const struct field_job *job, struct plan_field *wanted)
{
	g_auto(failure) ignored = { 0 };
	return bind(&ablest_backend, job, wanted, &ignored);
}
