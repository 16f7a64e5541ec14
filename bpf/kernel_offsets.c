#include "bpf/kernel_offsets.h"

#include <bpf/btf.h>

#include "base/error.h"

typedef struct btf owned_btf;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_btf, btf__free)

struct wanted_member {
	const char *type, *member;
	__u32 *offset;
};

/* Also within anonymous members. */
static bool find_member(const struct btf *types, __u32 id, const char *name, __u32 *offset)
{
	const struct btf_type *type = btf__type_by_id(types, id);
	for (__u16 i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		__u32 inner = 0;
		if (member->name_off
			    ? g_str_equal(btf__name_by_offset(types, member->name_off), name)
			    : find_member(types, member->type, name, &inner)) {
			*offset = btf_member_bit_offset(type, i) / CHAR_BIT + inner;
			return true;
		}
	}
	return false;
}

/* @wanted ends with a NULL type. */
static struct btf *find_members(const struct wanted_member *wanted, const char *purpose,
				GError **error)
{
	g_autoptr(owned_btf) types = btf__load_vmlinux_btf();
	if (!types) {
		error_set(error, ERROR_UNSUPPORTED, "%s in BPF needs the kernel's BTF", purpose);
		error_hint(error, "This kernel was built without CONFIG_DEBUG_INFO_BTF.");
		return NULL;
	}
	for (; wanted->type; wanted++) {
		__s32 id = btf__find_by_name_kind(types, wanted->type, BTF_KIND_STRUCT);
		if (id < 0 || !find_member(types, (__u32)id, wanted->member, wanted->offset)) {
			error_set(error, ERROR_UNSUPPORTED,
				  "%s in BPF needs %s.%s, which this kernel does not have", purpose,
				  wanted->type, wanted->member);
			return NULL;
		}
	}
	return g_steal_pointer(&types);
}

bool kernel_offsets_for_cgroups(struct cgroup_offsets *offsets, GError **error)
{
	const struct wanted_member wanted[] = {
		{ "task_struct", "cgroups", &offsets->task_cgroups },
		{ "css_set", "subsys", &offsets->set_perf_css },
		{ "cgroup_subsys_state", "parent", &offsets->css_parent },
		{ "cgroup_subsys_state", "cgroup", &offsets->css_cgroup },
		{ "cgroup", "kn", &offsets->cgroup_node },
		{ "kernfs_node", "id", &offsets->node_id },
		{ NULL },
	};
	g_autoptr(owned_btf) types = find_members(wanted, "following a version 1 cgroup", error);
	if (!types)
		return false;
	__s32 id = btf__find_by_name_kind(types, "cgroup_subsys_id", BTF_KIND_ENUM);
	const struct btf_type *controllers = id > 0 ? btf__type_by_id(types, (__u32)id) : NULL;
	for (__u16 i = 0; controllers && i < btf_vlen(controllers); i++) {
		const struct btf_enum *controller = &btf_enum(controllers)[i];
		if (g_str_equal(btf__name_by_offset(types, controller->name_off),
				"perf_event_cgrp_id")) {
			offsets->set_perf_css += (__u32)controller->val * sizeof(__u64);
			return true;
		}
	}
	return error_set(error, ERROR_UNSUPPORTED, "the kernel's BTF has no perf_event controller");
}

bool kernel_offsets_for_uprobes(struct uprobe_offsets *offsets, GError **error)
{
	const struct wanted_member wanted[] = {
		{ "task_struct", "utask", &offsets->task_utask },
		{ "uprobe_task", "vaddr", &offsets->utask_dispatch },
		{ "uprobe_dispatch_data", "bp_addr", &offsets->dispatch_address },
		{ NULL },
	};
	g_autoptr(owned_btf) types = find_members(wanted, "reading this probe's arguments", error);
	return types;
}

bool kernel_offsets_for_thread_pointer(__u32 *offset, GError **error)
{
	__u32 inner = 0;
	const struct wanted_member wanted[] = {
		{ "task_struct", "thread", offset },
		{ "thread_struct", "fsbase", &inner },
		{ NULL },
	};
	g_autoptr(owned_btf) types = find_members(wanted, "reading thread-local data", error);
	if (types)
		*offset += inner;
	return types;
}

bool kernel_offsets_for_memory(__u32 *offset, GError **error)
{
	__u32 found = 0;
	const struct wanted_member wanted[] = { { "task_struct", "mm", &found }, { NULL } };
	g_autoptr(owned_btf) types = find_members(wanted, "watching a program's variable", error);
	*offset = found;
	return types;
}

bool kernel_offsets_for_paths(struct path_offsets *offsets, GError **error)
{
	__u32 text = 0;
	const struct wanted_member wanted[] = {
		{ "path", "mnt", &offsets->path_mount },
		{ "path", "dentry", &offsets->path_dentry },
		{ "dentry", "d_parent", &offsets->dentry_parent },
		{ "dentry", "d_name", &offsets->dentry_name },
		{ "qstr", "name", &text },
		{ "dentry", "d_sb", &offsets->dentry_block },
		{ "super_block", "s_root", &offsets->block_root },
		{ "super_block", "s_type", &offsets->block_type },
		{ "file_system_type", "name", &offsets->type_name },
		{ "vfsmount", "mnt_root", &offsets->mount_root },
		{ "mount", "mnt", &offsets->outer_mount },
		{ "mount", "mnt_parent", &offsets->outer_parent },
		{ "mount", "mnt_mountpoint", &offsets->outer_point },
		{ "task_struct", "fs", &offsets->task_fs },
		{ "fs_struct", "root", &offsets->fs_root },
		{ NULL },
	};
	g_autoptr(owned_btf) types = find_members(wanted, "reading a path", error);
	offsets->dentry_name += text;
	return types;
}

bool kernel_offsets_for_names(struct name_offsets *offsets, GError **error)
{
	__u32 path, dentry, name, text;
	const struct wanted_member wanted[] = {
		{ "file", "f_path", &path },
		{ "path", "dentry", &dentry },
		{ "dentry", "d_name", &name },
		{ "qstr", "name", &text },
		{ NULL },
	};
	g_autoptr(owned_btf) types = find_members(wanted, "reading a file's name", error);
	if (types)
		*offsets = (struct name_offsets){ path + dentry, name + text };
	return types;
}

/* A task starts with its thread_info. */
bool kernel_offsets_for_preempt_count(bool is_per_cpu, __u32 *offset, GError **error)
{
	__u32 found = 0;
	const struct wanted_member wanted[] = {
		{ is_per_cpu ? "pcpu_hot" : "thread_info", "preempt_count", &found }, { NULL }
	};
	g_autoptr(owned_btf) types = find_members(wanted, "a call graph", error);
	*offset = found;
	return types;
}

/* Only compiled BPF can call a function of the kernel's. */
bool kernel_find_session_calls(struct session_calls *calls)
{
	g_autofree char *compiles = NULL;
	g_file_get_contents("/proc/sys/net/core/bpf_jit_enable", &compiles, NULL, NULL);
	g_autoptr(owned_btf) types = compiles && *compiles == '0' ? NULL : btf__load_vmlinux_btf();
	if (!types)
		return false;
	calls->is_return = btf__find_by_name_kind(types, "bpf_session_is_return", BTF_KIND_FUNC);
	calls->cookie = btf__find_by_name_kind(types, "bpf_session_cookie", BTF_KIND_FUNC);
	return calls->is_return > 0 && calls->cookie > 0;
}
