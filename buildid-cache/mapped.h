/* The files that a running process runs code from. Their paths may lead elsewhere by now. */
#pragma once

#include <sys/stat.h>

#include "buildid-cache/image.h"

struct mapped_file {
	pid_t process;
	char *path;  /* As the process knew it. */
	char *reach; /* For image_find_program(): it opens this very file. NULL if kp may not. */
	char *link;  /* Its entry in /proc/PID/map_files. */
	bool is_deleted;
	struct stat status; /* Zeros without `reach`. */
};

/* A struct mapped_file for each, in the order of their addresses; none if @task is gone. */
GPtrArray *mapped_files_read(pid_t task, const struct search *search, GError **error);
