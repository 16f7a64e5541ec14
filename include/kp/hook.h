/*
 * Hooks for `kp record --hook FILE`. Define either function, or both:
 *
 *	#include <kp/hook.h>
 *
 *	void record_start(const struct kp_hook *kp)
 *	{
 *		long *threshold = kp->variable(kp, "threshold", sizeof(*threshold));
 *		if (threshold)
 *			*threshold = 4096;
 *	}
 *
 * Give kp the C file, or a shared object from: cc -shared -fPIC
 *
 * Both run in one process of their own, so they share static variables and cannot harm the
 * recording. One that crashes, exits or outlasts --hook-timeout is reported and turned off.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases add members only at the end. */
struct kp_hook {
	size_t size;	    /* Of this structure, as the running kp knows it. */
	const char *output; /* The recording's path, or "-". */
	uint64_t samples;   /* How many were written; 0 in record_start. */
	uint64_t lost;

	/*
	 * The maps of the --bpf-filter, by name. These return 0, or a negative errno: -ENOENT for
	 * no such key or no key after it, and -ESRCH for no such map. The value of a per-CPU map is
	 * an array, with one element of a multiple of 8 bytes for each possible CPU.
	 */
	int (*lookup)(const struct kp_hook *kp, const char *map, const void *key, void *value);
	int (*update)(const struct kp_hook *kp, const char *map, const void *key,
		      const void *value);
	int (*remove)(const struct kp_hook *kp, const char *map, const void *key);
	/* With a NULL @key, the first. */
	int (*next_key)(const struct kp_hook *kp, const char *map, const void *key, void *next);
	/* The map's descriptor, for libbpf or bpf(2); or -ESRCH. */
	int (*map_fd)(const struct kp_hook *kp, const char *map);

	/* A global of the filter, live. NULL unless it is there, writable and @size bytes. */
	void *(*variable)(const struct kp_hook *kp, const char *name, size_t size);
};

/* After the filter is loaded, and before the first hit. */
void record_start(const struct kp_hook *kp);
/* After the last hit, when the recording is complete. */
void record_end(const struct kp_hook *kp);

#ifdef __cplusplus
}
#endif
