/* Without debug info there is no code to follow, so only the results of the calls tell. */
#pragma once

#include "trace/why/cause.h"
#include "trace/why/sighting.h"

/* The functions whose returns are probed. */
typedef struct return_list {
	GHashTable *indexes; /* From each name to its place in `functions`, plus 1. */
	GArray *functions;   /* Their addresses (uint64_t) in the running kernel. */
	guint probed;	     /* How many of them this round has tried to probe. */
} return_list;

return_list *return_list_new(void);
void return_list_free(return_list *list);

/* Names the deepest of the calls under @top that has returned @number, or asks for more returns. */
struct cause *results_explain(atlas *map, return_list *list, const struct sighting *top,
			      uint64_t number);
