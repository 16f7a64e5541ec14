/*
 * Writes the whole path of a file, as the current task would name it. The kernel's own helper for
 * that cannot be used at a kprobe.
 *
 * The names are found from the last to the first. So the way up is taken twice: to measure the
 * path, and then to put each name in its place.
 */
#pragma once

#include "bpf/kernel/hit.h"

enum {
	MAX_PATH_STEPS = 4096
};

struct path_job {
	struct hit_scratch *hit;
};

/* Puts the name at @address, with @separator before it unless that is 0, before those so far. */
INLINE void add_name(struct hit_scratch *hit, __u64 address, char separator)
{
	struct path_cursor *cursor = &hit->path;
	long size = bpf_probe_read_kernel_str(cursor->name + 1, NAME_BYTES, (const void *)address);
	if (size <= 0) {
		cursor->has_failed = true;
		return;
	}
	cursor->name[0] = separator;
	cursor->done += size - !separator;
	__u64 position = cursor->length - cursor->done;
	char *to = record_at(hit, cursor->start + position);
	if (!to || position >= cursor->limit)
		return;
	__u64 count = size - !separator;
	if (count > cursor->limit - position)
		count = cursor->limit - position;
	barrier_var(count);
	bpf_probe_read_kernel(to, count & (2 * NAME_BYTES - 1), cursor->name + !separator);
}

/* A pipe or a socket lies in no folder. It is shown as FILESYSTEM:NAME. */
INLINE void add_nameless(struct hit_scratch *hit, __u64 dentry)
{
	__u64 block = kernel_word(dentry + settings.paths.dentry_block);
	if (hit->path.done || dentry == kernel_word(block + settings.paths.block_root))
		return;
	add_name(hit, kernel_word(dentry + settings.paths.dentry_name), ':');
	add_name(hit,
		 kernel_word(kernel_word(block + settings.paths.block_type) +
			     settings.paths.type_name),
		 0);
}

static long step_up(__u32 step, struct path_job *job)
{
	struct path_cursor *cursor = &job->hit->path;
	__u64 dentry = cursor->dentry, mount = cursor->mount;
	__u64 parent = kernel_word(dentry + settings.paths.dentry_parent);
	cursor->has_failed |= !parent || step == MAX_PATH_STEPS - 1;
	if (cursor->has_failed || (dentry == cursor->root_dentry && mount == cursor->root_mount))
		return 1;
	if (mount && dentry == kernel_word(mount + settings.paths.mount_root)) {
		__u64 outer = mount - settings.paths.outer_mount;
		cursor->dentry = kernel_word(outer + settings.paths.outer_point);
		cursor->mount = kernel_word(outer + settings.paths.outer_parent) +
				settings.paths.outer_mount;
		return cursor->mount == mount;
	}
	if (parent == dentry) {
		add_nameless(job->hit, dentry);
		return 1;
	}
	add_name(job->hit, kernel_word(dentry + settings.paths.dentry_name), '/');
	cursor->dentry = parent;
	return 0;
}

INLINE void walk_path(struct hit_scratch *hit)
{
	struct path_job job = { hit };
	hit->path.dentry = hit->path.first_dentry;
	hit->path.mount = hit->path.first_mount;
	hit->path.done = 0;
	bpf_loop(MAX_PATH_STEPS, step_up, &job, 0);
}

/*
 * Writes up to @limit bytes at the end of the record. @address is that of a struct path, or of a
 * dentry. Returns the length of the whole path, or -1.
 */
static __noinline int read_path(struct hit_scratch *hit, __u64 address, __u32 is_dentry,
				__u32 limit)
{
	struct path_cursor *cursor = &hit->path;
	__u64 root = kernel_word(bpf_get_current_task() + settings.paths.task_fs) +
		     settings.paths.fs_root;
	cursor->root_dentry = kernel_word(root + settings.paths.path_dentry);
	cursor->root_mount = kernel_word(root + settings.paths.path_mount);
	cursor->first_dentry =
		is_dentry ? address : kernel_word(address + settings.paths.path_dentry);
	cursor->first_mount = is_dentry ? 0 : kernel_word(address + settings.paths.path_mount);
	cursor->start = hit->record.size;
	cursor->has_failed = false;
	cursor->limit = cursor->length = 0;
	walk_path(hit);
	cursor->length = cursor->done;
	cursor->limit = limit;
	walk_path(hit);
	/* The two differ if the file was renamed in between. */
	return cursor->has_failed || cursor->done != cursor->length ? -1 : (int)cursor->length;
}
