/* Whether a value was read. Recordings store these numbers, and the BPF programs include this. */
#pragma once

enum datum_state {
	DATUM_READ,
	DATUM_CUT,	   /* A string that reaches the limit, and may go on. */
	DATUM_FAULT,	   /* Its memory could not be read. */
	DATUM_UNAVAILABLE, /* The compiler has not kept it at this place. */
	DATUM_UNSEEN,	   /* It is read at the entry of a call, and that was not seen. */
	DATUM_ABSENT,	   /* Other sites of the event have such a field. It is not shown. */
	DATUM_MISSING,	   /* The record is too short to hold it. */
};
