/*
 * libbpf asks the handler of a program's section just before it loads the program, when its calls
 * and maps have been resolved. The generated function is appended then.
 */
#include "bpf/splice.h"

#include <errno.h>

#include "base/error.h"
#include "bpf/links.h"

/* libbpf's handlers take no context. */
static struct {
	const generator *code;
	struct session_calls session_calls;
	GArray *functions; /* struct bpf_func_info. It must last until the program is loaded. */
} splicing;

/* The index of the first instruction that calls @mark, or the length. */
static guint find_mark(const GArray *instructions, __s32 mark)
{
	guint index = 0;
	for (; index < instructions->len; index++) {
		const struct bpf_insn *one = &g_array_index(instructions, struct bpf_insn, index);
		if (one->code == (BPF_JMP | BPF_CALL) && !one->src_reg && one->imm == mark)
			break;
	}
	return index;
}

static void call_kernel_function(GArray *instructions, __s32 mark, __s32 id)
{
	for (guint index; (index = find_mark(instructions, mark)) < instructions->len;) {
		struct bpf_insn *call = &g_array_index(instructions, struct bpf_insn, index);
		call->src_reg = BPF_PSEUDO_KFUNC_CALL;
		call->imm = id;
	}
}

/* The new function at @start has the type of the one that holds the @mark. */
static void describe_function(struct bpf_prog_load_opts *options, guint mark, guint start)
{
	const struct bpf_func_info *known = options->func_info;
	struct bpf_func_info added = { .insn_off = start };
	for (__u32 i = 0; i < options->func_info_cnt && known[i].insn_off <= mark; i++)
		added.type_id = known[i].type_id;
	g_array_set_size(splicing.functions, 0);
	g_array_append_vals(splicing.functions, known, options->func_info_cnt);
	g_array_append_val(splicing.functions, added);
	options->func_info = splicing.functions->data;
	options->func_info_cnt = splicing.functions->len;
	/* The kernel wants lines for every function or for none. */
	options->line_info = NULL;
	options->line_info_cnt = 0;
}

static int add_generated(struct bpf_program *program, struct bpf_prog_load_opts *options,
			 long may_sleep)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct bpf_insn));
	g_array_append_vals(all, bpf_program__insns(program),
			    (guint)bpf_program__insn_cnt(program));
	call_kernel_function(all, SESSION_IS_RETURN_MARK, splicing.session_calls.is_return);
	call_kernel_function(all, SESSION_COOKIE_MARK, splicing.session_calls.cookie);
	guint mark = find_mark(all, GENERATED_CODE_MARK), start = all->len;
	if (mark == start || options->func_info_rec_size != sizeof(struct bpf_func_info))
		return -ENOTSUP;
	struct bpf_insn *call = &g_array_index(all, struct bpf_insn, mark);
	call->src_reg = BPF_PSEUDO_CALL;
	call->imm = (__s32)(start - mark - 1);
	g_autoptr(GArray) generated = generator_link(splicing.code, may_sleep);
	g_array_append_vals(all, generated->data, generated->len);
	describe_function(options, mark, start);
	options->prog_flags |= may_sleep ? BPF_F_SLEEPABLE : 0;
	return bpf_program__set_insns(program, (struct bpf_insn *)all->data, all->len);
}

static void register_section(const char *name, enum bpf_prog_type type, unsigned link_type,
			     bool may_sleep)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = may_sleep,
		    .prog_prepare_load_fn = add_generated);
	libbpf_register_prog_handler(name, type, link_type, &options);
}

struct bpf_object *splice_open(GError **error)
{
	if (!splicing.functions) {
		splicing.functions = g_array_new(FALSE, FALSE, sizeof(struct bpf_func_info));
		register_section("kp/probe", BPF_PROG_TYPE_KPROBE, 0, false);
		register_section("kp/sleepable", BPF_PROG_TYPE_KPROBE, 0, true);
		register_section("kp/tracepoint", BPF_PROG_TYPE_TRACEPOINT, 0, false);
		register_section("kp/functions", BPF_PROG_TYPE_KPROBE, LINK_KPROBE_MULTI, false);
		register_section("kp/calls", BPF_PROG_TYPE_KPROBE, LINK_KPROBE_SESSION, false);
		register_section("kp/places", BPF_PROG_TYPE_KPROBE, LINK_UPROBE_MULTI, false);
		register_section("kp/sleepable_places", BPF_PROG_TYPE_KPROBE, LINK_UPROBE_MULTI,
				 true);
	}
	library_listen();
	const struct embedded_file *file = embedded_find(library_files, LIBRARY_PROGRAMS);
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "kp");
	struct bpf_object *object = bpf_object__open_mem(file->data, file->size, &options);
	if (!object) {
		error_set_errno(error, errno, "cannot read kp's BPF programs");
		library_hint(error);
		return NULL;
	}
	struct bpf_program *program;
	bpf_object__for_each_program(program, object) bpf_program__set_autoload(program, false);
	return object;
}

int splice_load(struct bpf_object *object, const generator *code, struct session_calls calls)
{
	splicing.session_calls = calls;
	splicing.code = code;
	int status = bpf_object__load(object);
	splicing.code = NULL;
	return status;
}
