/* Opens kp's compiled BPF programs, and loads them with the generated function added. */
#pragma once

#include "bpf/generate.h"
#include "bpf/kernel_offsets.h"
#include "bpf/library.h"

/* None of its programs is set to load yet. */
struct bpf_object *splice_open(GError **error);
/* bpf_object__load(), with each GENERATED_CODE_MARK made a call of @code. */
int splice_load(struct bpf_object *object, const generator *code, struct session_calls calls);
