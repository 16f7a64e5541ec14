/* What the program of subject.c does, and so what the checks expect. */
#pragma once

#define SUBJECT_NAME "kp test"

enum {
	SUBJECT_CALLS = 111, /* With n, or the size written, counting up from 0. */
	SUBJECT_NAPS = 10,
	SUBJECT_NAP_US = 2000,
};
