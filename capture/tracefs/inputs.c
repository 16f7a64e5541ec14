#include "capture/tracefs/inputs.h"

#include "base/error.h"
#include "bpf/bind.h"
#include "probe/plan/definition.h"
#include "probe/plan/fetch_text.h"

struct collector {
	struct fetch_place place;
	const probe_def *def;
	GArray *inputs;
	bool skips_witness; /* For the middle of an array, whose two ends have one. */
	failure *why;
};

static void clear_input(void *data)
{
	struct site_input *input = data;
	g_free(input->fetch);
	g_free(input->type);
}

static GArray *new_inputs(void)
{
	GArray *inputs = g_array_new(FALSE, FALSE, sizeof(struct site_input));
	g_array_set_clear_func(inputs, clear_input);
	return inputs;
}

const struct site_input *site_inputs_find(const GArray *inputs, enum input_kind kind,
					  const void *key)
{
	for (guint i = 0; i < inputs->len; i++) {
		const struct site_input *input = &g_array_index(inputs, struct site_input, i);
		if (input->key == key && input->kind == kind)
			return input;
	}
	return NULL;
}

/* Takes @fetch, which is NULL after a failure, and @type. */
static bool add_input(const struct collector *collector, enum input_kind kind, const void *key,
		      char *fetch, char *type)
{
	struct site_input input = { kind, key, fetch, type };
	bool is_made = fetch != NULL;
	if (is_made && !site_inputs_find(collector->inputs, kind, key))
		g_array_append_val(collector->inputs, input);
	else
		clear_input(&input);
	return is_made;
}

/* The stack and the file's own data are there whenever the code runs. */
static bool is_always_mapped(const struct collector *collector, const expr *address)
{
	const struct arch *arch = collector->place.arch;
	const expr *base;
	expr_split_offset(address, &base);
	return base && (base->op == EXPR_SYMBOL || base->op == EXPR_LINK_ADDRESS ||
			base == expr_register(arch->stack_pointer, 0) ||
			base == expr_register(arch->instruction_pointer, 0));
}

/* For each load in @tree, which has a linear form. */
static bool add_witnesses(struct collector *collector, const expr *tree)
{
	for (; tree; tree = tree->operands[0]) {
		if (tree->op != EXPR_LOAD || is_always_mapped(collector, tree->operands[0]))
			continue;
		char *fetch = fetch_text_of_memory(&collector->place,
						   expr_offset(tree->operands[0], tree->number - 1),
						   tree->space == SPACE_USER, collector->why);
		if (!add_input(collector, INPUT_KIND_WITNESS, tree, fetch, g_strdup("string")))
			return false;
	}
	return true;
}

static char *word_type(uint64_t bytes)
{
	return g_strdup_printf("x%u", fetch_size_for(bytes * CHAR_BIT));
}

/* @tree is a leaf, or the address of a CPU's copy, which kp cannot compute from its operand. */
static bool add_base(struct collector *collector, const expr *tree)
{
	struct fetch_place *place = &collector->place;
	struct linear form;
	uint64_t shortfall;
	if (!fetch_find_form(place, tree, &form, collector->why) ||
	    !add_input(collector, INPUT_KIND_NUMBER, tree,
		       fetch_text_of_base(place, &form, &shortfall, collector->why),
		       word_type(sizeof(long))))
		return false;
	if (tree->op == EXPR_PER_CPU && form.offsets[form.loads] + shortfall)
		return failure_set_absence(collector->why, ABSENCE_COMPUTED, place->arch);
	return collector->skips_witness || add_witnesses(collector, tree);
}

static bool add_number(struct collector *collector, const expr *tree)
{
	struct fetch_place *place = &collector->place;
	if (tree->op == EXPR_LOAD)
		return add_input(collector, INPUT_KIND_NUMBER, tree,
				 fetch_text_of_memory(place, tree->operands[0],
						      tree->space == SPACE_USER, collector->why),
				 word_type(tree->number)) &&
		       (collector->skips_witness || add_witnesses(collector, tree));
	if (tree->op == EXPR_CONSTANT || (tree->op == EXPR_INPUT && tree->number <= INPUT_DURATION))
		return true;
	if (!tree->operands[0] || tree->op == EXPR_PER_CPU)
		return add_base(collector, tree);
	for (int i = 0; i < MAX_EXPR_OPERANDS && tree->operands[i]; i++)
		if (!add_number(collector, tree->operands[i]))
			return false;
	return true;
}

static bool add_string(struct collector *collector, const expr *address, bool is_user)
{
	bool is_name = fetch_is_task_name(&collector->place, address);
	char *fetch =
		is_name ? g_strdup("$comm")
			: fetch_text_of_memory(&collector->place, address, false, collector->why);
	return add_input(collector, INPUT_KIND_STRING, address, fetch,
			 g_strdup(is_user && !is_name ? "ustring" : "string")) &&
	       add_witnesses(collector, address);
}

/* Only the kernel's own parser understands the fetch, so the field is the key of its input. */
static bool add_opaque(struct collector *collector, const struct plan_field *read)
{
	return add_input(collector,
			 read->field.type.kind == VALUE_TEXT ? INPUT_KIND_STRING
							     : INPUT_KIND_NUMBER,
			 read, g_strdup(read->fetch), fetch_type_format(&read->fetch_type));
}

static bool add_field(struct collector *collector, const struct plan_field *read)
{
	if (!read->value)
		return add_opaque(collector, read);
	if (read->value == expr_nothing())
		return true;
	bool is_user = read->space == SPACE_USER && collector->def->kind == PROBE_KERNEL;
	for (unsigned i = 0, count = field_elements(&read->field); i < count; i++) {
		const expr *value = plan_field_element(read, i);
		collector->skips_witness = i && i + 1 < count;
		if (read->field.type.kind == VALUE_TEXT ? !add_string(collector, value, is_user)
							: !add_number(collector, value))
			return false;
	}
	return true;
}

static bool accept(const struct field_job *job, struct plan_field *wanted, failure *why)
{
	const target *opened = job->place->target;
	if (!opened && wanted->value && expr_has(wanted->value, EXPR_LINK_ADDRESS))
		return failure_set(why, FAILURE_BACKEND, "is in a file that kp has not opened");
	struct tracefs_features features =
		opened ? opened->features : tracefs_features_all(job->place->arch->name);
	if (wanted->text_end == TEXT_COUNTED_TO_NUL)
		wanted->length = NULL;
	if (wanted->value != expr_nothing() && (wanted->length || wanted->text_end >= TEXT_OF_PATH))
		return failure_set(why, FAILURE_BACKEND, "is %s, and only BPF can read that",
				   wanted->length ? "counted" : "a whole path");
	g_autoptr(GArray) inputs = new_inputs();
	if (!bind_file_name(wanted, why) ||
	    !add_field(&(struct collector){ *job->place, job->site->def, inputs, .why = why },
		       wanted))
		return false;
	for (guint i = 0; i < inputs->len; i++) {
		const struct site_input *input = &g_array_index(inputs, struct site_input, i);
		struct fetch_argument argument = { "v", input->fetch, input->type };
		if (!definition_check_argument(&features, job->site->def, &argument, why))
			return false;
	}
	return true;
}

const struct backend tracefs_backend = { .computes = true, .accept = accept };

static int compare_inputs(const void *left, const void *right)
{
	return (int)((const struct site_input *)left)->kind -
	       (int)((const struct site_input *)right)->kind;
}

static bool add_site(struct collector *collector, const struct hit_site *site)
{
	for (guint i = 0; i < site->reads->len; i++) {
		const struct slot_read *read = hit_site_read(site, i);
		bool is_new = !i || hit_site_read(site, i - 1)->source != read->source;
		if (read->source ? is_new && !add_field(collector, read->source)
				 : read->kind == SLOT_STRING &&
					   !add_string(collector, read->value, false))
			return false;
	}
	collector->skips_witness = true;
	return (!site->owner || add_number(collector, site->owner)) &&
	       (!site->caller || !hit_site_reads_stack(site) ||
		add_number(collector, site->caller)) &&
	       (!site->frame || add_number(collector, site->frame));
}

static void spread_strings(GArray *inputs)
{
	for (guint i = 0, strings = 0; i < inputs->len; i++) {
		struct site_input *input = &g_array_index(inputs, struct site_input, i);
		if (input->kind == INPUT_KIND_STRING && !g_str_equal(input->fetch, "$comm"))
			input->part = strings++;
	}
}

GArray *site_inputs_list(const struct hit_site *site, GError **error)
{
	const struct plan_site *planned = site->planned;
	g_autoptr(GArray) inputs = new_inputs();
	g_auto(failure) why = { 0 };
	struct fetch_place place = { .target = site->opened,
				     .arch = hit_site_arch(site),
				     .address = planned->address,
				     .moment = planned->def->is_return ? MOMENT_RETURN
								       : MOMENT_PROBE };
	if (!add_site(&(struct collector){ place, planned->def, inputs, .why = &why }, site)) {
		g_autofree char *where = plan_site_describe(planned);
		error_set(error, ERROR_UNSUPPORTED,
			  "without BPF, kp cannot follow calls at %s: their frame %s", where,
			  why.reason);
		return NULL;
	}
	g_array_sort(inputs, compare_inputs);
	if (!hit_site_is_user(site))
		spread_strings(inputs);
	return g_steal_pointer(&inputs);
}
