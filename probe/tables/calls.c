#include "probe/tables/calls.h"

#include <linux/types.h>

#include "code/bit_test.h"
#include "probe/plan/go_calls.h"
#include "probe/tables/entry_values.h"

enum {
	WORD_BYTES = 8
};

/* See code/bit_test.h. */
static const expr *condition_of(const struct hit_site *site)
{
	const struct condition *condition = &site->planned->condition;
	unsigned reg;
	if (!condition->reg || !condition->test ||
	    !arch_find_register(hit_site_arch(site), condition->reg, &reg))
		return NULL;
	const expr *which = expr_constant(0);
	for (unsigned i = 0; i < BIT_TEST_PARTS && bit_test_mask(condition->test, i); i++) {
		const expr *part = expr_binary(EXPR_AND, expr_register(reg, 0),
					       expr_constant(bit_test_mask(condition->test, i)));
		which = expr_binary(EXPR_OR, which,
				    expr_select(part, expr_constant(1U << i), expr_constant(0)));
	}
	const expr *fails = expr_binary(EXPR_SHIFT_RIGHT, expr_constant(condition->test), which);
	return expr_not(expr_extend(fails, 1, false));
}

static const expr *load_word(const expr *address, uint64_t offset)
{
	return expr_load(expr_offset(address, offset), WORD_BYTES, SPACE_DEFAULT);
}

static enum goroutine_place goroutine_place_of(const struct hit_site *site)
{
	return site->opened ? go_find_goroutine(site->opened, site->planned) : GOROUTINE_NONE;
}

static const expr *owner_of(const struct hit_site *site, bool has_thread_pointer)
{
	enum goroutine_place place = goroutine_place_of(site);
	const struct arch *arch = hit_site_arch(site);
	unsigned reg;
	if (place == GOROUTINE_IN_REGISTER &&
	    arch_find_register(arch, arch == &arch_arm64 ? "x28" : "r14", &reg))
		return expr_register(reg, 0);
	if (place != GOROUTINE_IN_THREAD)
		return NULL;
	/* With none at hand, all goroutines of a process count as one, and their stacks differ. */
	return has_thread_pointer ? load_word(expr_leaf(EXPR_INPUT, INPUT_THREAD_POINTER),
					      -(uint64_t)WORD_BYTES)
				  : expr_constant(0);
}

static const expr *frame_of(const struct hit_site *site)
{
	const struct plan_site *planned = site->planned;
	if (!planned->frame)
		return NULL;
	const expr *frame =
		expr_extend(expr_offset(planned->frame, -(uint64_t)planned->stack_shift),
			    hit_site_arch(site)->address_size * CHAR_BIT, false);
	/* A goroutine's stack moves, so its frames count from the end, which is its second word. */
	if (site->owner && site->owner->op != EXPR_CONSTANT)
		return expr_binary(EXPR_SUBTRACT, load_word(site->owner, WORD_BYTES), frame);
	return expr_offset(frame, (uint64_t)planned->copy << FRAME_COPY_SHIFT);
}

static const expr *caller_of(const struct hit_site *site)
{
	const struct plan_site *planned = site->planned;
	const struct arch *arch = hit_site_arch(site);
	unsigned link;
	if (!planned->frame || planned->def->is_return || planned->stack_shift ||
	    arch->address_size != WORD_BYTES)
		return NULL;
	if (arch->stack_arguments_offset)
		return hit_site_is_user(site) ? load_word(planned->frame, -(uint64_t)WORD_BYTES)
					      : NULL;
	/* On arm64 it is in the link register while the function has nothing on the stack. */
	if (planned->frame != expr_register(arch->stack_pointer, 0) ||
	    !arch_find_register(arch, "lr", &link))
		return NULL;
	const expr *signature = expr_constant(ARM64_SIGNATURE_BITS);
	const expr *raised = expr_binary(EXPR_OR, expr_register(link, 0), signature);
	return hit_site_is_user(site) ? expr_binary(EXPR_SUBTRACT, raised, signature) : raised;
}

/* Any two probes may be a pair, but only a function's entry and return share a frame. */
static bool pairs_by_frame(const struct hit_table *table)
{
	for (guint i = 0; i < table->sites->len; i++) {
		const struct hit_site *site = table->sites->pdata[i];
		if ((site->role == HIT_BEGIN && site->planned->role != ROLE_PAIRED_ENTRY) ||
		    (site->role <= HIT_END && !site->planned->frame))
			return false;
	}
	return true;
}

static bool all_have_owners(const struct hit_table *table)
{
	for (guint i = 0; i < table->sites->len; i++) {
		const struct hit_site *site = table->sites->pdata[i];
		if (site->role <= HIT_END && !site->owner)
			return false;
	}
	return true;
}

static struct hit_site *add_helper(hit_tables *set, const struct hit_site *served,
				   struct plan_site *planned, enum hit_role role)
{
	g_ptr_array_add(set->helpers, planned);
	return hit_tables_add_site(set, (struct hit_site){ .table = served->table,
							   .role = role,
							   .planned = planned,
							   .opened = served->opened,
							   .spec = served->spec });
}

/* runtime.copystack takes the goroutine as its first argument, on the stack. */
static void watch_stack_moves(hit_tables *set, const struct hit_site *served)
{
	g_autoptr(GPtrArray) moves = go_place_stack_moves(served->opened);
	const expr *goroutine =
		load_word(expr_register(served->opened->arch->stack_pointer, 0), WORD_BYTES);
	for (guint i = 0; i < moves->len; i++) {
		struct hit_site *move = add_helper(set, served, moves->pdata[i], HIT_STEP);
		move->frame = load_word(goroutine, 0);
		move->owner = load_word(goroutine, WORD_BYTES);
	}
}

static bool is_entry_or_return(const struct plan_site *planned)
{
	return plan_site_ends_call(planned) ||
	       (planned->role != ROLE_INSIDE && !planned->inlined->len);
}

void hit_table_identify_calls(hit_tables *set, struct hit_table *table, bool has_thread_pointer)
{
	for (guint i = 0; i < table->sites->len; i++) {
		struct hit_site *site = table->sites->pdata[i];
		site->condition = condition_of(site);
		site->caller = caller_of(site);
		site->owner = owner_of(site, has_thread_pointer);
	}
	bool has_owners = all_have_owners(table), has_frames = pairs_by_frame(table);
	const struct hit_site *in_moving_stack = NULL;
	for (guint i = 0; i < table->sites->len; i++) {
		struct hit_site *site = table->sites->pdata[i];
		site->owner = has_owners ? site->owner : NULL;
		bool is_wanted = table->is_paired
					 ? has_frames
					 : site->owner && is_entry_or_return(site->planned);
		site->frame = is_wanted || site->planned->step || site->planned->shows_frame
				      ? frame_of(site)
				      : NULL;
		if (site->role == HIT_BEGIN && site->owner == expr_constant(0))
			in_moving_stack = site;
	}
	if (in_moving_stack)
		watch_stack_moves(set, in_moving_stack);
}

bool hit_table_lacks_goroutines(const struct hit_table *table)
{
	for (guint i = 0; i < table->sites->len; i++)
		if (goroutine_place_of(table->sites->pdata[i]) == GOROUTINE_UNKNOWN)
			return true;
	return false;
}

/* Only a variable itself is likely to point into the program. A member is the kernel's copy. */
static bool may_be_user_string(const struct slot_read *read)
{
	return read->source && read->value && read->value->op != EXPR_INPUT &&
	       (slot_kind_is_user_text(read->kind) ||
		((read->kind == SLOT_STRING || read->kind == SLOT_BYTES) &&
		 !read->source->is_member));
}

/* @done has the helpers that there are already, by their function. NULL if there can be none. */
static struct hit_site *add_at_function(hit_tables *set, const struct hit_site *served,
					enum hit_role role, GHashTable *done)
{
	uint64_t entry = served->planned->function_address;
	struct hit_site *helper = g_hash_table_lookup(done, GSIZE_TO_POINTER(entry));
	if (helper)
		return helper;
	probe_def *def = served->planned->entry ? probe_def_copy(served->planned->entry)
						: target_place(served->opened, entry, NULL);
	if (!def)
		return NULL;
	def->is_return = role == HIT_RETRY;
	const struct arch *arch = served->opened->arch;
	struct plan_site *planned =
		plan_site_new(def, def->is_return ? ROLE_RETURN : ROLE_ENTRY, entry);
	planned->is_imported = served->planned->is_imported;
	planned->frame = expr_register(arch->stack_pointer, arch->stack_arguments_offset);
	helper = add_helper(set, served, planned, role);
	g_hash_table_insert(done, GSIZE_TO_POINTER(entry), helper);
	return helper;
}

bool hit_table_add_helpers(hit_tables *set, struct hit_table *table, GError **error)
{
	g_autoptr(GHashTable) saving = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) retrying = g_hash_table_new(NULL, NULL);
	for (guint i = 0, count = table->sites->len; i < count; i++) {
		struct hit_site *site = table->sites->pdata[i];
		bool can_retry = site->role == HIT_POINT && site->planned->can_save_entry &&
				 !hit_site_is_user(site) && !plan_site_ends_call(site->planned);
		for (guint k = 0; k < site->reads->len; k++) {
			const struct slot_read *read = hit_site_read(site, k);
			site->may_retry |= can_retry && may_be_user_string(read);
			site->needs_entry_registers |=
				read->source && plan_field_needs_entry(read->source);
		}
		const struct hit_site *entry =
			site->needs_entry_registers
				? add_at_function(set, site, HIT_SAVE_REGISTERS, saving)
				: NULL;
		if (entry && !entry_values_move(site, entry, error))
			return false;
		if (site->may_retry)
			add_at_function(set, site, HIT_RETRY, retrying);
	}
	return true;
}
