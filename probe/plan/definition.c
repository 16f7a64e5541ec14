#include "probe/plan/definition.h"

#include <inttypes.h>

#include "base/error.h"
#include "probe/plan/fetch_text.h"
#include "tracefs/check.h"

enum {
	WORD_BITS = 64
};

/* A field on its way into tracefs's syntax. */
struct lowering {
	struct fetch_place *place;
	const struct storage *stored;
	bool allows_formula; /* What the fetch gives may still be scaled and added to. */
	struct formula result;
	struct fetch_type type;
	bool loses_sign;
	failure *why;
};

static uint64_t low_bits(uint64_t number, unsigned bits)
{
	return extend_bits(number, bits, false);
}

static bool refuse(const struct lowering *lowering, enum absence absence)
{
	return failure_set_absence(lowering->why, absence, lowering->place->arch);
}

/* The kernel's only way to pick bits out of a word, and it knows no sign. */
static bool pick_bits(struct lowering *lowering, unsigned skip, unsigned bits)
{
	if (skip + bits > WORD_BITS)
		return refuse(lowering, ABSENCE_SPLIT);
	lowering->loses_sign = lowering->result.is_signed;
	lowering->type = (struct fetch_type){ .kind = FETCH_TYPE_BITFIELD,
					      .bits = fetch_size_for(skip + bits),
					      .width = bits,
					      .shift = skip };
	return true;
}

static char *constant_text(const struct storage *stored, uint64_t number)
{
	number = extend_bits(number, stored->bits, stored->is_signed);
	if (stored->is_signed && (int64_t)number < 0)
		return g_strdup_printf("\\%" PRId64, (int64_t)number);
	return g_strdup_printf(number > UINT16_MAX ? "\\0x%" PRIx64 : "\\%" PRIu64, number);
}

/* For a value that is kept in fewer bits than its type has, and is extended when it is used. */
static bool narrow_type(struct lowering *lowering, const struct linear *form)
{
	bool extends_sign = form->extension == EXTENSION_SIGN;
	bool is_whole = form->bits == fetch_size_for(form->bits);
	if (form->extension == EXTENSION_UNKNOWN ||
	    (extends_sign && (!lowering->stored->is_signed || !is_whole)))
		return refuse(lowering, ABSENCE_COMPUTED);
	lowering->result.bits = form->bits;
	lowering->result.is_signed = extends_sign;
	if (!is_whole)
		return pick_bits(lowering, 0, form->bits);
	struct fetch_type *type = &lowering->type;
	if (!fetch_type_is_number(type))
		return true;
	type->bits = form->bits;
	if (extends_sign || type->kind != FETCH_TYPE_HEX)
		type->kind = extends_sign ? FETCH_TYPE_SIGNED : FETCH_TYPE_UNSIGNED;
	return true;
}

static bool keep_formula(struct lowering *lowering, const struct linear *form, uint64_t addend)
{
	const struct storage *stored = lowering->stored;
	if (!lowering->allows_formula || stored->bit_skip || form->bits < stored->bits)
		return refuse(lowering, ABSENCE_COMPUTED);
	lowering->result.scale = form->scale;
	lowering->result.addend = addend;
	lowering->type = (struct fetch_type){ FETCH_TYPE_HEX, fetch_size_for(stored->bits) };
	return true;
}

static bool lower_word(struct lowering *lowering)
{
	const struct storage *stored = lowering->stored;
	struct linear form;
	uint64_t shortfall;
	if (!fetch_find_form(lowering->place, stored->at, &form, lowering->why))
		return false;
	unsigned top = stored->bit_skip + stored->bits;
	if (stored->bit_skip && top > form.bits)
		return refuse(lowering, ABSENCE_COMPUTED);
	char **fetch = &lowering->result.fetch;
	*fetch = fetch_text_of_base(lowering->place, &form, &shortfall, lowering->why);
	if (!*fetch)
		return false;
	uint64_t addend = form.offsets[form.loads] + shortfall * form.scale;
	if (**fetch == '\\') {
		g_free(*fetch);
		*fetch = constant_text(stored, addend);
		return true;
	}
	unsigned known = MIN(top, form.bits);
	if (low_bits(addend, known) || low_bits(form.scale, known) != 1)
		return keep_formula(lowering, &form, addend);
	if (stored->bit_skip || stored->bits != fetch_size_for(stored->bits))
		return known < stored->bits ? refuse(lowering, ABSENCE_COMPUTED)
					    : pick_bits(lowering, stored->bit_skip, stored->bits);
	return known == stored->bits || narrow_type(lowering, &form);
}

static bool lower(struct lowering *lowering, const struct plan_field *wanted)
{
	const struct storage *stored = lowering->stored = &wanted->storage;
	lowering->type = wanted->fetch_type;
	lowering->result = (struct formula){ .fetch = g_strdup(wanted->fetch),
					     .scale = 1,
					     .bits = stored->bits,
					     .is_signed = stored->is_signed };
	if (wanted->fetch)
		return true;
	if (!stored->in_memory)
		return lower_word(lowering);
	if (lowering->type.kind == FETCH_TYPE_STRING && !lowering->type.count && !stored->is_user &&
	    fetch_is_task_name(lowering->place, stored->at)) {
		lowering->result.fetch = g_strdup("$comm");
		return true;
	}
	lowering->result.fetch = fetch_text_of_memory(lowering->place, stored->at,
						      wanted->storage.is_user, lowering->why);
	bool is_whole = !stored->bit_skip && stored->bits == fetch_size_for(stored->bits);
	return lowering->result.fetch &&
	       (is_whole || !stored->bits || pick_bits(lowering, stored->bit_skip, stored->bits));
}

bool definition_check_argument(const struct tracefs_features *features, const probe_def *def,
			       const struct fetch_argument *argument, failure *why)
{
	g_autoptr(GError) error = NULL;
	if (probe_def_check_argument(def, argument, features, &error))
		return true;
	g_auto(GStrv) lines = g_strsplit(error->message, "\n", 2);
	failure_set(why, error_is(error, ERROR_LIMIT) ? FAILURE_LIMIT : FAILURE_REFUSED,
		    "does not suit the kernel: %s", lines[0]);
	return lines[1] && failure_hint(why, "%s", g_strstrip(lines[1]));
}

static void note_drawbacks(const struct field_job *job, const struct plan_field *added,
			   bool loses_sign)
{
	if (loses_sign && job->plan)
		probe_plan_note(
			job->plan,
			"'%s' is signed, but the kernel can only cut it out of its word as an "
			"unsigned number.",
			added->field.expression);
	if (job->place->used_file_offset)
		probe_plan_note(
			job->plan,
			"'%s' is read with @+OFFSET, which kernels from 4.20 on misread unless they have a "
			"recent stable fix. Debian's 6.1 and 6.12 have it.",
			added->field.expression);
}

static bool check_text_end(const struct plan_field *wanted, failure *why)
{
	if (wanted->text_end != TEXT_COUNTED)
		return true;
	failure_set(why, FAILURE_BACKEND,
		    "is a string with a length, and tracefs can only read up to a NUL");
	return failure_hint(why,
			    "A definition can hold a fixed number of its bytes, as in NAME[:16].");
}

static bool add_to_definition(const struct field_job *job, struct plan_field *wanted, failure *why)
{
	if (!check_text_end(wanted, why))
		return false;
	struct lowering lowering = { .place = job->place, .why = why };
	bool is_lowered = lower(&lowering, wanted);
	g_autofree char *fetch = lowering.result.fetch;
	g_autofree char *type =
		wanted->keeps_default_type ? NULL : fetch_type_format(&lowering.type);
	struct fetch_argument argument = { wanted->field.name, fetch, type };
	probe_def *def = job->site->def;
	if (!is_lowered ||
	    !definition_check_argument(&job->place->target->features, def, &argument, why))
		return false;
	note_drawbacks(job, wanted, lowering.loses_sign);
	probe_def_add_argument(def, argument.name, fetch, type);
	g_array_index(def->arguments, struct fetch_argument, def->arguments->len - 1).lost_sign =
		lowering.loses_sign;
	return true;
}

const struct backend definition_backend = { .accept = add_to_definition };

struct formula definition_find_formula(struct fetch_place place, const struct plan_field *wanted)
{
	g_auto(failure) ignored = { 0 };
	struct lowering lowering = { .place = &place, .allows_formula = true, .why = &ignored };
	if (lower(&lowering, wanted))
		lowering.result.type = fetch_type_format(&lowering.type);
	else
		formula_clear(&lowering.result);
	return lowering.result;
}

char *formula_format(const struct formula *formula)
{
	int64_t scale = (int64_t)extend_bits(formula->scale, formula->bits, true);
	int64_t addend = (int64_t)extend_bits(formula->addend, formula->bits, true);
	GString *text = g_string_new(formula->fetch);
	if (scale != 1)
		g_string_append_printf(text, " * %" PRId64, scale);
	if (addend)
		g_string_append_printf(text, " %c %" PRIu64, addend < 0 ? '-' : '+',
				       addend < 0 ? -(uint64_t)addend : (uint64_t)addend);
	return g_string_free(text, FALSE);
}
