/* Records a file's SDT markers in its entry, which is the only place where perf looks for them. */
#pragma once

#include "elf/file.h"

/*
 * Puts the markers of @file, known as @origin, into @folder's `probes`, and keeps the saved probes
 * there. Without @refresh, markers that are there already stay. @debug may be NULL.
 */
bool markers_record(const char *folder, const char *origin, elf_file *file, elf_file *debug,
		    bool refresh, GError **error);
