/* Names the builds that a recording's samples fell in, and keeps them for later reports. */
#pragma once

#include "perfdata/writer.h"
#include "record/hit_files.h"

/*
 * Adds the build-id feature for @files (struct hit_file), and with @keep puts them in the build-id
 * cache. The recording is good without either, so a file that cannot be kept only adds a message to
 * @warnings.
 */
void build_ids_add(perf_writer *writer, const GPtrArray *files, bool keep, GPtrArray *warnings);
