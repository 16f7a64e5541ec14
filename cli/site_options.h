/* The help for the options that every command has for choosing a probe's sites. */
#pragma once

#define SHARED_HELP "Probe code that other lines or functions run too, and label it as shared"
#define URETPROBE_HELP                                                                             \
	"Probe a program's return by replacing its return address. That can crash a program "      \
	"that throws, cancels threads or switches stacks, and misses calls deeper than 64"
