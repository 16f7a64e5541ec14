/* The options that every command has for choosing a probe's sites, and how much it reads. */
#pragma once

#include "cli/command.h"
#include "probe/values/limits.h"

enum limit_key {
	LIMIT_DEPTH = 900, /* No command has a key of its own here. */
	LIMIT_ELEMENTS,
	LIMIT_BYTES,
	LIMIT_FOLLOW,
};

/* clang-format off */
#define LIMIT_OPTIONS(when) \
	{ LIMIT_DEPTH, 0, "max-depth", "N", when "Show structs within structs to this depth (default 4)" }, \
	{ LIMIT_ELEMENTS, 0, "max-elements", "N", when "Show up to N elements of each array (default 16)" }, \
	{ LIMIT_BYTES, 0, "max-bytes", "N", when "Read up to N bytes of each string (default 4095; 256 in a struct or as hex)" }, \
	{ LIMIT_FOLLOW, 0, "follow", "N", when "Show what pointers point to, for N pointers in a row (default 0)" }
/* clang-format on */

static inline bool limit_options_have(int key)
{
	return key >= LIMIT_DEPTH && key <= LIMIT_FOLLOW;
}

bool limit_take(const char *option, const char *text, unsigned least, unsigned most,
		unsigned *limit, GError **error);
/* @option has an enum limit_key. */
bool limit_options_take(struct value_limits *limits, const struct given_option *option,
			GError **error);

#define SHARED_HELP "Probe code that other lines or functions run too, and label it as shared"
#define URETPROBE_HELP                                                                             \
	"Probe a program's return by replacing its return address. That can crash a program "      \
	"that throws, cancels threads or switches stacks, and misses calls deeper than 64"
