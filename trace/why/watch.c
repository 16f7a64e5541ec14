#include "trace/why/watch.h"

#include "base/error.h"
#include "base/log.h"
#include "capture/live.h"
#include "probe/plan/sites.h"
#include "trace/why/decider.h"
#include "trace/why/explain.h"

/* The fields of a mark, in this order. */
#define MARK_FIELDS                                                                                  \
	"ax=%%ax cx=%%cx dx=%%dx bx=%%bx sp=%%sp bp=%%bp si=%%si di=%%di r8=%%r8 r9=%%r9 r10=%%r10 " \
	"r11=%%r11 r12=%%r12 r13=%%r13 r14=%%r14 r15=%%r15 flags=%%flags word=%+d(%%%s) site=\\%u"

enum {
	FIELD_FLAGS = X86_REGISTERS,
	FIELD_WORD,
	FIELD_SITE,
	MARK_FIELD_COUNT,
	MAX_REMEMBERED_PATHS = 100000,
};

enum purpose {
	FOR_MARKS,
	FOR_VALUES,
	FOR_RESULT,
	FOR_SYSCALLS,
};

struct path_site {
	struct routine *code;
	guint op;
	bool is_root;
};

/* What one request is for. */
struct errand {
	enum purpose purpose;
	const struct watch *watching;
	const struct root *asked;
	struct value_site values;
};

struct watch {
	struct round turn;
	GArray *sites;	       /* struct path_site */
	GPtrArray *errands;    /* One for each request. */
	GPtrArray *by_event;   /* The same, for each event that is shown. */
	GHashTable *journals;  /* By thread. */
	GHashTable *explained; /* From the hash of a path to its finding. */
	guint probed_roots;
	uint64_t lost;
};

static void plan_site(const struct capture_request *request, const struct plan_options *options,
		      const probe_spec *spec, struct site site, probe_plan *plan)
{
	g_autofree unsigned *read = g_new0(unsigned, spec->argument_count + 1);
	planner_add_site(
		&(struct planner){ request->opened, spec, options, plan, read, spec->event }, site);
}

static const char *const register_names[X86_REGISTERS] = { "ax",  "cx",	 "dx",	"bx", "sp",  "bp",
							   "si",  "di",	 "r8",	"r9", "r10", "r11",
							   "r12", "r13", "r14", "r15" };

/* The callee's address, if it is in memory; or NULL. */
static const struct x86_operand *loaded_pointer(const struct path_site *site)
{
	const struct x86_operand *pointer = &routine_op(site->code, site->op)->pointer;
	return pointer->kind == X86_OPERAND_MEMORY && site->op != site->code->first_probe ? pointer
											  : NULL;
}

/* tracefs can only add a number to one register. */
static bool needs_bpf(const struct path_site *site)
{
	return loaded_pointer(site) && loaded_pointer(site)->index != X86_NO_REGISTER;
}

static probe_spec *spec_of_mark(const struct path_site *site, guint index)
{
	const struct x86_operand *pointer = needs_bpf(site) ? NULL : loaded_pointer(site);
	const char *base = pointer ? "ip" : "sp";
	uint64_t offset = pointer ? pointer->number : 0;
	if (pointer && pointer->reg < X86_REGISTERS)
		base = register_names[pointer->reg];
	else if (pointer)
		offset -= routine_op(site->code, site->op)->address;
	g_autofree char *text =
		g_strdup_printf("kp:path=0x0 " MARK_FIELDS, (int)offset, base, index);
	return probe_spec_parse(text, NULL);
}

static const expr *read_register(const struct arch *arch, uint8_t reg)
{
	unsigned number;
	return reg < X86_REGISTERS && arch_find_register(arch, register_names[reg], &number)
		       ? expr_register(number, 0)
		       : expr_constant(0);
}

static const expr *read_pointer(const struct arch *arch, const struct x86_operand *pointer)
{
	const expr *scaled = expr_binary(EXPR_MULTIPLY, read_register(arch, pointer->index),
					 expr_constant(pointer->scale));
	const expr *sum = expr_binary(EXPR_ADD, read_register(arch, pointer->reg), scaled);
	return expr_load(expr_offset(sum, pointer->number), sizeof(uint64_t), SPACE_DEFAULT);
}

static probe_plan *check_plan(probe_plan *plan, GError **error)
{
	if (!plan->left_out->len)
		return plan;
	const struct plan_site *site = plan->left_out->pdata[0];
	g_autofree char *where = plan_site_describe(site);
	error_set(error, ERROR_REFUSED, "cannot probe %s: %s", where,
		  g_array_index(site->omissions, struct omission, 0).reason);
	probe_plan_free(plan);
	return NULL;
}

static probe_plan *plan_marks(const struct capture_request *request,
			      const struct plan_options *options, GError **error)
{
	const GArray *sites = ((const struct errand *)request->plan_context)->watching->sites;
	probe_plan *plan = probe_plan_new_empty();
	for (guint i = 0; i < sites->len; i++) {
		const struct path_site *site = &g_array_index(sites, struct path_site, i);
		if (site->code->opened != request->opened || needs_bpf(site) == request->avoids_bpf)
			continue;
		g_autoptr(probe_spec) spec = spec_of_mark(site, i);
		plan_site(request, options, spec,
			  (struct site){ SITE_INSTRUCTION,
					 routine_op(site->code, site->op)->address, VIEW_LAST },
			  plan);
		if (needs_bpf(site) && options->backend->is_general && !plan->left_out->len)
			plan_site_field(plan->sites->pdata[plan->sites->len - 1], FIELD_WORD)
				->value = read_pointer(request->opened->arch, loaded_pointer(site));
	}
	return check_plan(plan, error);
}

static probe_plan *plan_values(const struct capture_request *request,
			       const struct plan_options *options, GError **error)
{
	const struct value_site *site = &((const struct errand *)request->plan_context)->values;
	probe_plan *plan = probe_plan_new_empty();
	plan_site(request, options, site->spec, site->site, plan);
	g_autoptr(GPtrArray) omitted = probe_plan_warnings(plan);
	for (guint i = 0; i < omitted->len; i++)
		log_verbose("%s", (const char *)omitted->pdata[i]);
	return check_plan(plan, error);
}

static struct capture_request *add_request(struct watch *watching, const char *text,
					   struct errand errand)
{
	struct capture_request *request =
		capture_add_request(&watching->turn.capture, text, errand.purpose != FOR_SYSCALLS);
	errand.watching = watching;
	g_ptr_array_add(watching->errands, g_memdup2(&errand, sizeof(errand)));
	request->plan_context = watching->errands->pdata[watching->errands->len - 1];
	return request;
}

static bool is_root(const inquiry *asking, const struct routine *code)
{
	for (guint i = 0; i < asking->roots->len; i++) {
		const struct root *asked = asking->roots->pdata[i];
		for (guint k = 0; asked->opened == code->opened && k < asked->entries->len; k++)
			if (g_array_index(asked->entries, uint64_t, k) == code->address)
				return true;
	}
	return false;
}

/* One request serves the sites of a file that go through one backend. */
static void request_mark(struct watch *watching, struct path_site site)
{
	const GPtrArray *requests = watching->turn.capture.requests;
	g_array_append_val(watching->sites, site);
	for (guint i = 0; i < requests->len; i++) {
		const struct capture_request *other = requests->pdata[i];
		if (other->opened == site.code->opened && other->avoids_bpf != needs_bpf(&site))
			return;
	}
	struct capture_request *request =
		add_request(watching, "the path", (struct errand){ FOR_MARKS });
	request->spec = probe_spec_parse("kp:path=0x0", NULL);
	request->opened = site.code->opened;
	request->make_plan = plan_marks;
	request->avoids_bpf = !needs_bpf(&site);
}

static void request_marks(struct watch *watching)
{
	const inquiry *asking = watching->turn.asking;
	for (guint i = 0; i < asking->map->routines->len; i++) {
		struct routine *code = asking->map->routines->pdata[i];
		struct path_site site = { code, 0, is_root(asking, code) };
		guint before = watching->sites->len;
		for (; site.op < code->ops->len; site.op++) {
			struct op *one = routine_op(code, site.op);
			one->is_probed = one->is_wanted;
			one->is_read = one->is_watched;
			if (one->is_probed)
				request_mark(watching, site);
		}
		if (watching->sites->len > before)
			log_verbose("%u probes in %s", watching->sites->len - before, code->name);
	}
}

static void request_all(struct watch *watching)
{
	const inquiry *asking = watching->turn.asking;
	const struct inquiry_options *options = asking->options;
	request_marks(watching);
	for (guint i = 0; i < asking->map->value_sites->len; i++) {
		struct value_site site =
			g_array_index(asking->map->value_sites, struct value_site, i);
		g_autofree char *text = probe_spec_format(site.spec);
		struct capture_request *request = add_request(
			watching, "the values", (struct errand){ FOR_VALUES, .values = site });
		request->spec = probe_spec_parse(text, NULL);
		request->opened = site.code->opened;
		request->make_plan = plan_values;
	}
	for (guint i = 0; i < asking->roots->len; i++) {
		const struct root *asked = asking->roots->pdata[i];
		struct capture_request *request = add_request(
			watching, asked->probe, (struct errand){ FOR_RESULT, .asked = asked });
		request->kind = options->image.kind;
		request->image = options->image.name;
	}
	watching->probed_roots = asking->roots->len;
	if (!options->name)
		add_request(watching, "raw_syscalls:sys_exit", (struct errand){ FOR_SYSCALLS })
			->filter = options->error
					   ? g_strdup_printf("ret == -%u", options->error)
					   : g_strdup_printf("ret < 0 && ret >= -%d", MAX_ERRNO);
}

static void list_errands(struct watch *watching)
{
	const struct capture *capture = &watching->turn.capture;
	g_autoptr(GPtrArray) shown = event_array_shown(capture->events);
	g_ptr_array_set_size(watching->by_event, (int)shown->len);
	for (guint i = 0; i < capture->requests->len; i++) {
		const struct capture_request *request = capture->requests->pdata[i];
		for (guint k = 0, index; k < request->events->len; k++)
			if (g_ptr_array_find(shown, request->events->pdata[k], &index))
				watching->by_event->pdata[index] = watching->errands->pdata[i];
	}
}

static void take_mark(const struct watch *watching, journal *log, const struct hit *hit)
{
	const struct tracepoint *format = hit->event->tracepoint;
	uint64_t words[MARK_FIELD_COUNT];
	guint count = 0;
	for (unsigned i = 0; i < format->field_count && count < MARK_FIELD_COUNT; i++)
		if (format->fields[i].role == FIELD_ROLE_VALUE)
			words[count++] =
				trace_field_read(&format->fields[i], hit->sample.raw, 0).number;
	if (count < MARK_FIELD_COUNT || words[FIELD_SITE] >= watching->sites->len)
		return;
	const struct path_site *site =
		&g_array_index(watching->sites, struct path_site, words[FIELD_SITE]);
	struct mark made = { site->code, site->op, .flags = words[FIELD_FLAGS], hit->sample.ip,
			     words[FIELD_WORD] };
	memcpy(made.registers, words, sizeof(made.registers));
	journal_add(log, made, site->is_root);
}

static void add_failure(struct watch *watching, const journal *log, const struct activation *call,
			const struct hit *hit, struct finding seen)
{
	inquiry *asking = watching->turn.asking;
	uint64_t hash = journal_hash(log, call) + (uint64_t)seen.result;
	struct finding *known = g_hash_table_lookup(watching->explained, &hash);
	if (known) {
		findings_count(asking->found, known);
		return;
	}
	seen.cause = explain(&(struct inquest){ asking->map, asking->all, log }, call,
			     (uint64_t)seen.result,
			     seen.asked->kind == RESULT_BOOLEAN ? 1 : sizeof(uint32_t));
	seen.arguments = shown_values_read(hit->event->tracepoint, hit->sample.raw, RESULT_FIELD);
	seen.comm = g_strdup(hit->thread->comm);
	seen.thread = hit->sample.tid;
	known = findings_add(asking->found, seen);
	if (g_hash_table_size(watching->explained) < MAX_REMEMBERED_PATHS)
		g_hash_table_insert(watching->explained, g_memdup2(&hash, sizeof(hash)), known);
	round_consider_ending(&watching->turn);
}

static bool read_number(const struct hit *hit, const char *name, uint64_t *number)
{
	const struct trace_field *field = tracepoint_field(hit->event->tracepoint, name);
	struct datum value = { .state = DATUM_ABSENT };
	if (field)
		value = trace_field_read(trace_field_choose(field, hit->sample.raw),
					 hit->sample.raw, 0);
	*number = value.number;
	return datum_is_read(&value);
}

static void take_result(struct watch *watching, journal *log, const struct root *asked,
			const struct hit *hit)
{
	inquiry *asking = watching->turn.asking;
	const struct activation *call =
		log->roots->len ? g_ptr_array_steal_index(log->roots, log->roots->len - 1) : NULL;
	struct finding seen = { asked };
	uint64_t raw;
	if (!read_number(hit, RESULT_FIELD, &raw))
		asking->unseen_results++;
	else if (!inquiry_takes(asking, asked, raw, &seen.result))
		return;
	else if (call)
		add_failure(watching, log, call, hit, seen);
	else
		asking->found->unexplained++;
}

static void take_syscall(struct watch *watching, const struct hit *hit)
{
	inquiry *asking = watching->turn.asking;
	uint64_t number;
	const char *name =
		read_number(hit, "id", &number) ? syscall_name(asking->map->home, number) : NULL;
	guint known = asking->roots->len, index = 0;
	const struct root *asked = name ? inquiry_find_syscall(asking, name) : NULL;
	if (asked && g_ptr_array_find(asking->roots, asked, &index) &&
	    index < watching->probed_roots)
		return;
	asking->found->unexplained++;
	if (asking->roots->len == known)
		return;
	inquiry_want_root(asking, asked);
	round_consider_ending(&watching->turn);
}

static void note_loss(struct watch *watching, uint64_t count)
{
	GHashTableIter walk;
	journal *log;
	watching->lost += count;
	g_hash_table_iter_init(&walk, watching->journals);
	while (g_hash_table_iter_next(&walk, NULL, (void **)&log))
		log->is_cut = true;
}

static bool take_hit(void *context, struct hit *hit, G_GNUC_UNUSED GError **error)
{
	struct watch *watching = context;
	if (hit->kind == HIT_LOST)
		note_loss(watching, hit->lost);
	const struct errand *errand =
		hit->kind == HIT_SAMPLE ? watching->by_event->pdata[hit->event->index] : NULL;
	if (!errand)
		return true;
	/* Every idle task has the number 0. */
	void *thread = GINT_TO_POINTER(hit->sample.tid ? hit->sample.tid : -1 - hit->sample.cpu);
	journal *log = g_hash_table_lookup(watching->journals, thread);
	if (!log)
		g_hash_table_insert(watching->journals, thread, log = journal_new());
	if (errand->purpose == FOR_MARKS)
		take_mark(watching, log, hit);
	else if (errand->purpose == FOR_VALUES)
		journal_add_reading(log, routine_op(errand->values.code, errand->values.op),
				    hit->event->tracepoint, hit->sample.raw);
	else if (errand->purpose == FOR_RESULT)
		take_result(watching, log, errand->asked, hit);
	else
		take_syscall(watching, hit);
	if (!log->roots->len)
		g_hash_table_remove(watching->journals, thread);
	return true;
}

static void announce(void *context)
{
	round_announce(&((const struct watch *)context)->turn);
}

static bool take_hits(struct watch *watching, GError **error)
{
	static const bool never = false;
	struct capture *capture = &watching->turn.capture;
	struct session *session = watching->turn.session;
	struct sampler_options sampling = { .live = true, .skip_maps = true };
	struct replay_options reading = { .symbols = { capture->search, .warn = capture->warn } };
	g_autoptr(owned_sampler) sampler = sampler_new(session, &sampling, error);
	if (!sampler || !capture_attach(capture, session, error))
		return false;
	list_errands(watching);
	bool is_well = live_run(capture, sampler, &reading,
				&(struct live_sink){ take_hit, announce, &never, watching }, error);
	struct capture_losses losses = capture_detach(capture);
	if (is_well)
		watching->turn.asking->options->report_losses(capture, &losses, watching->lost);
	return is_well;
}

bool watch_run(inquiry *asking, GError **error)
{
	g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(struct path_site));
	g_autoptr(GPtrArray) errands = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) by_event = g_ptr_array_new();
	g_autoptr(GHashTable) journals =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)journal_free);
	g_autoptr(GHashTable) explained =
		g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	struct watch watching = { .sites = sites, errands, by_event, journals, explained };
	struct round *turn = &watching.turn;
	round_begin(turn, asking);
	request_all(&watching);
	bool is_well = capture_plan(&turn->capture, error) &&
		       capture_install(&turn->capture, error) &&
		       round_open(turn, SESSION_SAMPLE, error) &&
		       (!turn->session || take_hits(&watching, error));
	return round_end(turn, is_well, error);
}
