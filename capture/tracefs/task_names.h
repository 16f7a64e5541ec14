/* What each thread is called, by the records of its start and renaming. They come in time order. */
#pragma once

#include "bpf/layout.h"
#include "perfdata/sample.h"

typedef struct task_names task_names;

task_names *task_names_new(void);
void task_names_free(task_names *names);

void task_names_notice(task_names *names, const struct perf_event_header *record);
/* The name of the thread of @sample; empty if that is not known. */
void task_names_find(const task_names *names, const struct sample *sample, char comm[COMM_BYTES]);
