/* Checks that probes fire, with the values that the program really had. */
#include <elf.h>

#include "base/error.h"
#include "elf/instruction.h"
#include "selftest/suite.h"

static GPtrArray *trace_kernel(struct trial *trial, const char *spec, GError **error)
{
	return trial_parse_lines(
		trial_kp(trial, error, "trace", "--json", spec, "--", SUBJECT, "writes", NULL),
		error);
}

static GPtrArray *trace_program(struct trial *trial, const char *spec, GError **error)
{
	return trial_parse_lines(trial_kp(trial, error, OWN_CACHE, "trace", "--json", "-x", SUBJECT,
					  spec, "--", SUBJECT, "calls", NULL),
				 error);
}

static bool check_kprobe(struct trial *trial, GError **error)
{
	g_autoptr(GPtrArray) hits = trace_kernel(trial, "vfs_write size=$arg3:u64", error);
	return trial_expect_series(hits, "/fields/size", 0, 1, SUBJECT_CALLS, error);
}

static bool check_kernel_return(struct trial *trial, GError **error)
{
	g_autoptr(GPtrArray) hits = trace_kernel(trial, "vfs_write%return $retval:s64", error);
	return trial_expect_series(hits, "/fields/ret", 0, 1, SUBJECT_CALLS, error);
}

const struct suite kprobe_suite = {
	"A kprobe",
	(const struct check[]){
		{ "An argument at a kernel function's entry", NEED_LIVE_KPROBES, check_kprobe },
		{ "A kernel function's result", NEED_LIVE_KPROBES, check_kernel_return },
		{ 0 },
	},
};

static bool check_uprobe(struct trial *trial, GError **error)
{
	g_autoptr(GPtrArray) hits = trace_program(trial, "inner n item->square item->name", error);
	if (!trial_expect_series(hits, "/fields/n", 0, 1, SUBJECT_CALLS, error))
		return false;
	int64_t last = SUBJECT_CALLS - 1;
	const char *name = trial_text(hits->pdata[last], "/fields/name");
	if (!g_str_equal(name, SUBJECT_NAME))
		return error_set(error, ERROR_BAD_DATA, "item->name is '%s'", name);
	return trial_expect("item->square", trial_number(hits->pdata[last], "/fields/square"),
			    last * last, error);
}

static bool check_user_return(struct trial *trial, GError **error)
{
	g_autoptr(GPtrArray) hits = trace_program(trial, "inner%return n $retval", error);
	return trial_expect_series(hits, "/fields/ret", 0, -1, SUBJECT_CALLS, error) &&
	       trial_expect_series(hits, "/fields/n", 0, 1, SUBJECT_CALLS, error);
}

const struct suite uprobe_suite = {
	"A uprobe",
	(const struct check[]){
		{ "Variables, members and strings", NEED_LIVE_UPROBES, check_uprobe },
		{ "A result with its call's arguments", NEED_LIVE_UPROBES, check_user_return },
		{ 0 },
	},
};

static bool check_marker(struct trial *trial, GError **error)
{
	g_autofree char *added =
		trial_kp(trial, error, OWN_CACHE, "buildid-cache", "--add", SUBJECT, NULL);
	g_autoptr(GPtrArray) hits =
		added ? trial_parse_lines(trial_kp(trial, error, OWN_CACHE, "trace", "--json", "-e",
						   "sdt_kp_test:marker", "--", SUBJECT, "calls",
						   NULL),
					  error)
		      : NULL;
	return trial_expect_series(hits, "/fields/arg1", 0, 1, SUBJECT_CALLS, error);
}

const struct suite marker_suite = {
	"An SDT marker through the cache",
	(const struct check[]){ { NULL, NEED_LIVE_UPROBES, check_marker }, { 0 } },
};

/* Each sample is a plain instruction, a call to the start, and a return. */
static bool decode(struct trial *trial, unsigned machine, const uint8_t *bytes, size_t size,
		   GError **error)
{
	enum {
		ADDRESS = 0x1000
	};
	static const enum instruction_kind kinds[] = { INSTRUCTION_PLAIN, INSTRUCTION_CALL,
						       INSTRUCTION_RETURN };
	g_autoptr(GArray) found =
		instruction_decode_all(&(struct code){ machine, ADDRESS, { bytes, size } }, error);
	if (!found)
		return error_is(*error, ERROR_UNSUPPORTED) ? trial_skip(trial) : false;
	if (!trial_expect("the number of instructions", found->len, G_N_ELEMENTS(kinds), error))
		return false;
	const struct instruction *each = (const struct instruction *)found->data;
	for (guint i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (each[i].kind != kinds[i])
			return error_set(error, ERROR_BAD_DATA, "instruction %u is taken for '%s'",
					 i + 1, each[i].mnemonic);
	return trial_expect("the call's target", (int64_t)each[1].target, ADDRESS, error);
}

static bool check_x86(struct trial *trial, GError **error)
{
	static const uint8_t bytes[] = {
		0x48, 0x8d, 0x47, 0x01, 0xe8, 0xf7, 0xff, 0xff, 0xff, 0xc3
	};
	return decode(trial, EM_X86_64, bytes, sizeof(bytes), error);
}

static bool check_arm64(struct trial *trial, GError **error)
{
	static const uint8_t bytes[] = { 0x00, 0x04, 0x00, 0x91, 0xff, 0xff,
					 0xff, 0x97, 0xc0, 0x03, 0x5f, 0xd6 };
	return decode(trial, EM_AARCH64, bytes, sizeof(bytes), error);
}

const struct suite decoding_suite = {
	"Instruction decoding",
	(const struct check[]){
		{ "x86-64 code", 0, check_x86 }, { "arm64 code", 0, check_arm64 }, { 0 } },
};
