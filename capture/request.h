/* Plans the probes of a capture. */
#pragma once

#include "capture/state.h"

#define TALLIES_WITHOUT_BPF_HINT "Set KP_NO_BPF=1, and kp adds up the hits itself."

/* Only its text and what stands beside that in struct capture_request are set. */
struct capture_request *capture_request_new(const char *text, bool is_probe);
void capture_request_free(struct capture_request *request);

/* Opened on first use, which also clears away the probes of a kp that was killed. */
tracefs *capture_tracefs(struct capture *capture, GError **error);
/* Whether BPF can serve the capture. If not, `no_bpf` says why. */
bool capture_has_bpf(struct capture *capture);

/* The file that @request, which has its spec, is about. It belongs to the capture. */
target *capture_open_target(struct capture *capture, const struct capture_request *request,
			    GError **error);
/* Refuses @option unless BPF can serve @request, which is opened. */
bool capture_check_bpf(struct capture *capture, const struct capture_request *request,
		       const char *option, GError **error);
void capture_tell_warnings(const struct capture *capture, const probe_plan *plan);

/* The probe that @request stands for. A function that is timed is its return. */
probe_spec *capture_request_parse(const struct capture_request *request, GError **error);
/* Parses and resolves a probe, and chooses its backend. */
bool capture_plan_probe(struct capture *capture, struct capture_request *request, GError **error);
/* The same once it is parsed and opened. */
bool capture_plan_opened(struct capture *capture, struct capture_request *request, GError **error);
/* Parses its filter, if it has one. */
bool capture_request_parse_filter(struct capture_request *request, GError **error);
