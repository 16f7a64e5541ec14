/* How much of a whole value is read. What lies beyond is marked as cut. */
#pragma once

enum {
	DEFAULT_VALUE_DEPTH = 4,
	MAX_VALUE_DEPTH = 16,
	DEFAULT_VALUE_ELEMENTS = 16,
	MAX_VALUE_ELEMENTS = 250,
	MAX_VALUE_FOLLOW = 16,
	MAX_VALUE_PARTS = 256,
};

/* 0 stands for the default. */
struct value_limits {
	unsigned depth;	   /* Of structs and arrays within one another. */
	unsigned elements; /* Of each array. */
	unsigned bytes;	   /* Of each text. */
	unsigned follow;   /* How many plain pointers in a row. */
};
