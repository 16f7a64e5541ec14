#include "trace/why/journal.h"

static void free_activation(void *data)
{
	g_array_unref(((struct activation *)data)->marks);
	g_free(data);
}

static void clear_reading(void *data)
{
	g_bytes_unref(((struct reading *)data)->raw);
}

journal *journal_new(void)
{
	journal *log = g_new(journal, 1);
	*log = (journal){ g_array_new(FALSE, FALSE, sizeof(struct mark)),
			  g_array_new(FALSE, FALSE, sizeof(struct reading)),
			  g_ptr_array_new_with_free_func(free_activation), g_ptr_array_new(),
			  g_ptr_array_new() };
	g_array_set_clear_func(log->readings, clear_reading);
	return log;
}

void journal_free(journal *log)
{
	g_array_unref(log->marks);
	g_array_unref(log->readings);
	g_ptr_array_unref(log->activations);
	g_ptr_array_unref(log->open);
	g_ptr_array_unref(log->roots);
	g_free(log);
}

void journal_clear(journal *log)
{
	g_array_set_size(log->marks, 0);
	g_array_set_size(log->readings, 0);
	g_ptr_array_set_size(log->activations, 0);
	g_ptr_array_set_size(log->open, 0);
	g_ptr_array_set_size(log->roots, 0);
	log->is_cut = false;
}

static uint64_t stack_of(const journal *log, const struct activation *call)
{
	return activation_entry(log, call)->registers[X86_SP];
}

/* The activations above it have ended unseen, as by longjmp(), and are closed. */
static struct activation *find_open(const journal *log, const struct mark *hit)
{
	for (guint i = log->open->len; i--;) {
		struct activation *call = log->open->pdata[i];
		if (call->code == hit->code && stack_of(log, call) >= hit->registers[X86_SP]) {
			g_ptr_array_set_size(log->open, (int)i + 1);
			return call;
		}
	}
	return NULL;
}

static bool loops_to_entry(const journal *log, const struct mark *hit)
{
	const struct routine *code = hit->code;
	if (routine_op(code, hit->op)->previous->len <= (hit->op != code->entry))
		return false;
	for (guint i = log->open->len; i--;) {
		const struct activation *call = log->open->pdata[i];
		if (call->code == code)
			return stack_of(log, call) == hit->registers[X86_SP];
	}
	return false;
}

static struct activation *begin(journal *log, const struct mark *hit, bool is_root)
{
	/* A call at the very place of an earlier root shows that this one has gone. */
	if (is_root && log->roots->len &&
	    stack_of(log, log->roots->pdata[0]) == hit->registers[X86_SP] &&
	    ((const struct activation *)log->roots->pdata[0])->code == hit->code)
		journal_clear(log);
	if ((!is_root && !log->roots->len) || log->marks->len == MAX_JOURNAL_MARKS)
		return NULL;
	struct activation *call = g_new(struct activation, 1);
	*call = (struct activation){ hit->code, g_array_new(FALSE, FALSE, sizeof(guint)) };
	g_ptr_array_add(log->activations, call);
	g_ptr_array_add(log->open, call);
	if (is_root)
		g_ptr_array_add(log->roots, call);
	return call;
}

void journal_add(journal *log, struct mark hit, bool is_root)
{
	const struct op *one = routine_op(hit.code, hit.op);
	bool is_entry = hit.op == hit.code->first_probe && !loops_to_entry(log, &hit);
	hit.owner = is_entry ? begin(log, &hit, is_root) : find_open(log, &hit);
	log->is_cut |= log->marks->len == MAX_JOURNAL_MARKS;
	if (!hit.owner || log->marks->len == MAX_JOURNAL_MARKS)
		return;
	g_array_append_val(hit.owner->marks, log->marks->len);
	g_array_append_val(log->marks, hit);
	if (one->exit && bit_test_holds(one->test, hit.flags))
		g_ptr_array_remove(log->open, hit.owner);
}

void journal_add_reading(journal *log, const struct op *at, const struct tracepoint *format,
			 struct bytes raw)
{
	if (!log->roots->len || log->readings->len == MAX_JOURNAL_MARKS)
		return;
	struct reading added = { at, format, g_bytes_new(raw.data, raw.size) };
	g_array_append_val(log->readings, added);
}

/* Either of two probes on one instruction may run first, so their hits are paired by counting. */
const struct reading *journal_find_reading(const journal *log, guint index)
{
	const struct mark *wanted = journal_mark(log, index);
	guint before = 0, marks = 0, readings = 0;
	for (guint i = 0; i < log->marks->len; i++) {
		const struct mark *other = journal_mark(log, i);
		marks += other->code == wanted->code && other->op == wanted->op;
		before = i < index ? marks : before;
	}
	const struct reading *found = NULL;
	for (guint i = 0; i < log->readings->len; i++) {
		const struct reading *one = &g_array_index(log->readings, struct reading, i);
		if (one->at == routine_op(wanted->code, wanted->op) && readings++ == before)
			found = one;
	}
	return marks == readings ? found : NULL;
}

uint64_t journal_hash(const journal *log, const struct activation *root)
{
	const uint64_t prime = UINT64_C(0x100000001b3);
	uint64_t hash = log->is_cut;
	for (guint i = op_link(root->marks, 0); i < log->marks->len; i++) {
		const struct mark *hit = journal_mark(log, i);
		const struct op *one = routine_op(hit->code, hit->op);
		hash = (hash ^ (one->address * 2 + bit_test_holds(one->test, hit->flags))) * prime;
		if (one->pointer.kind == X86_OPERAND_REGISTER)
			hash ^= hit->registers[one->pointer.reg];
		else if (one->pointer.kind)
			hash ^= hit->word;
		hash = (hash ^ hash >> 29) * prime;
	}
	return hash;
}
