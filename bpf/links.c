#include "bpf/links.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "events/signals.h"

/* The member `link_create` of union bpf_attr. */
struct link_request {
	__u32 program, target, type, flags;
	union {
		struct {
			__u32 flags, count;
			__u64 names, addresses, cookies;
		} kernel;
		struct {
			__u64 path, offsets, semaphores, cookies;
			__u32 count, flags, pid, unused;
		} user;
	};
};

/* The start of struct bpf_link_info, for such a link. */
struct kernel_link_info {
	__u32 type, id, program, unused;
	__u64 addresses;
	__u32 count, flags;
	__u64 missed;
};

enum {
	LINK_AT_RETURNS = 1
};

struct job {
	const struct attachment *attached;
	int program;
	GArray *descriptors;
	GPtrArray *refused;
};

/* Returns a descriptor, or a negative errno. */
static int create(const struct link_request *request)
{
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, request, sizeof(*request));
	return fd < 0 ? -errno : fd;
}

/* A kernel that has the type gets as far as the bad address, or the path that is no file. */
bool links_have_type(enum link_type type)
{
	static const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = (enum bpf_attach_type)type);
	int program =
		bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "", code, G_N_ELEMENTS(code), &options);
	if (program < 0)
		return false;
	static const __u64 offset;
	struct link_request request;
	memset(&request, 0, sizeof(request));
	request.program = (__u32)program;
	request.type = type;
	if (type == LINK_UPROBE_MULTI) {
		request.user.path = (uintptr_t) "/";
		request.user.offsets = (uintptr_t)&offset;
		request.user.count = 1;
	} else {
		request.kernel.addresses = 1;
		request.kernel.count = 1;
	}
	int status = create(&request);
	close(program);
	return status == (type == LINK_UPROBE_MULTI ? -EBADF : -EFAULT);
}

static int create_part(const struct job *job, guint first, guint count)
{
	const struct attachment *attached = job->attached;
	uintptr_t addresses = (uintptr_t)&g_array_index(attached->addresses, __u64, first);
	struct link_request request;
	memset(&request, 0, sizeof(request));
	request.program = (__u32)job->program;
	if (attached->way == ATTACH_PROGRAM) {
		request.type = LINK_UPROBE_MULTI;
		request.user.path =
			(uintptr_t)attachment_site(attached, 0)->planned->def->place.path;
		request.user.offsets = addresses;
		request.user.cookies = (uintptr_t)&g_array_index(attached->cookies, __u64, first);
		request.user.count = count;
	} else {
		request.type =
			attached->way == ATTACH_CALLS ? LINK_KPROBE_SESSION : LINK_KPROBE_MULTI;
		request.kernel.flags = attached->way == ATTACH_RETURNS ? LINK_AT_RETURNS : 0;
		request.kernel.addresses = addresses;
		request.kernel.count = count;
	}
	return create(&request);
}

/* ENOMEM too, as Linux 6.7 to 6.11 want one block of memory for all the calls of a link. */
static bool may_be_some_place(int number)
{
	enum {
		ENOTSUPP = 524 /* For an instruction that uprobes cannot run. */
	};
	return number == EINVAL || number == ENOENT || number == ENOMEM || number == E2BIG ||
	       number == ENOTSUPP || number == EOPNOTSUPP || number == ENOEXEC;
}

/* One bad place fails a whole link, so the places are halved until it stands alone. */
static bool attach_part(const struct job *job, guint first, guint count, GError **error)
{
	if (signals_ask_to_end())
		return error_set(error, ERROR_INTERRUPTED, "interrupted while attaching");
	int fd = create_part(job, first, count);
	if (fd >= 0) {
		g_array_append_val(job->descriptors, fd);
		return true;
	}
	log_verbose("a link to %u sites failed: %s", count, g_strerror(-fd));
	if (count > 1 && may_be_some_place(-fd))
		return attach_part(job, first, count / 2, error) &&
		       attach_part(job, first + count / 2, count - count / 2, error);
	const struct hit_site *site = attachment_site(job->attached, first);
	if (!may_be_some_place(-fd) || -fd == ENOMEM || !hit_site_is_matched(site))
		return error_set_errno(error, -fd, "cannot attach a BPF program to '%s'",
				       site->table->name);
	g_ptr_array_add(job->refused, (void *)site);
	for (guint i = job->attached->addresses->len; i < job->attached->sites->len; i++) {
		const struct hit_site *end = attachment_site(job->attached, i);
		if (end->table == site->table && end->planned->address == site->planned->address)
			g_ptr_array_add(job->refused, (void *)end);
	}
	return true;
}

bool links_attach(const struct attachment *attached, int program, GArray *descriptors,
		  GPtrArray *refused, GError **error)
{
	return attach_part(&(struct job){ attached, program, descriptors, refused }, 0,
			   attached->addresses->len, error);
}

uint64_t links_count_missed(int descriptor)
{
	struct kernel_link_info info = { 0 };
	bool is_known = !bpf_obj_get_info_by_fd(descriptor, &info, &(__u32){ sizeof(info) });
	return is_known && info.type == BPF_LINK_TYPE_KPROBE_MULTI ? info.missed : 0;
}
