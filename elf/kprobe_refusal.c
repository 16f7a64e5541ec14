/* The words for each way in which the kernel refuses a kprobe. */
#include "elf/kernel_text.h"

#define TRY_CALLER "Probe a function that calls it, or one that it calls."
#define TRY_NEIGHBOUR "Probe the line or instruction before or after it."

static const struct {
	const char *name;
	const char *reason;
	const char *hint;
} words[] = {
	[KPROBE_ALLOWED] = { "allowed", "", "" },
	[KPROBE_NOT_TEXT] = { "not-text", "it is not in the kernel's code",
			      "List the functions with: kp probe -F" },
	[KPROBE_FREED_INIT] = { "init-text",
				"it is init code, which the kernel frees after booting",
				"To trace the boot, see: kp probe -D --bootconfig" },
	[KPROBE_BLACKLISTED] = { "blacklist", "the function is on the kernel's kprobe blacklist",
				 TRY_CALLER },
	[KPROBE_NOINSTR] = { "noinstr", "it is noinstr code, which is on the kprobe blacklist",
			     TRY_CALLER },
	[KPROBE_ENTRY_TEXT] = { "entry-text",
				"it is system call or interrupt entry code, which is on the kprobe blacklist",
				"Probe the handler that it calls." },
	[KPROBE_NOTRACE] = { "notrace",
			     "the function is untraceable (notrace: it has no ftrace site)",
			     "Probe a caller, or use a kernel with CONFIG_KPROBE_EVENTS_ON_NOTRACE." },
	[KPROBE_PADDING] = { "padding", "it is the padding before a function",
			     "Probe the function itself, without __pfx_ or __cfi_." },
	[KPROBE_JUMP_LABEL] = { "jump-label",
				"the instruction is a jump label, which the kernel rewrites as it runs",
				TRY_NEIGHBOUR },
	[KPROBE_STATIC_CALL] = { "static-call",
				 "the instruction is a static call, which the kernel rewrites as it runs",
				 TRY_NEIGHBOUR },
	[KPROBE_BUG_SITE] = { "bug-site", "the instruction is the trap of a BUG() or WARN()",
			      TRY_NEIGHBOUR },
	[KPROBE_INSTRUCTION] = { "instruction", "the kernel cannot step over this instruction",
				 TRY_NEIGHBOUR },
	[KPROBE_TRAP] = { "trap", "the instruction is a trap", TRY_NEIGHBOUR },
	[KPROBE_MODULE_END] = { "module-end",
				"the function ends the module's code, where adding a probe can crash this kernel",
				"Probe the function's entry, which is safe, or a function that it calls." },
};

const char *kprobe_refusal_reason(enum kprobe_refusal refusal)
{
	return words[refusal].reason;
}

const char *kprobe_refusal_hint(enum kprobe_refusal refusal)
{
	return words[refusal].hint;
}

const char *kprobe_refusal_name(enum kprobe_refusal refusal)
{
	return words[refusal].name;
}
