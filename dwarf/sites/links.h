/* The edges of a graph whose nodes are numbered from 0, arranged by the node that they leave. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct link {
	guint from, to;
	guint cost;
};

struct links {
	guint *firsts; /* Those of node n are from firsts[n] up to firsts[n + 1]. */
	guint *ends;
	guint *costs;
};

static inline void link_add(GArray *list, guint from, guint to, guint cost)
{
	g_array_append_vals(list, &(struct link){ from, to, cost }, 1);
}

/* From an array of struct link, in its order. With @is_reversed, each edge is turned around. */
struct links links_new(const GArray *list, guint node_count, bool is_reversed);
void links_clear(struct links *links);
