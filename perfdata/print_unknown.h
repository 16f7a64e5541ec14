/*
 * A tracepoint's print format is C, and may name what only the kernel knows: a variable such as
 * vmemmap_base or jiffies, or an enumerator that was left unresolved. libtraceevent takes any such
 * name for 0, and prints a wrong value. So those parts are taken out before it sees them:
 *
 *   "page=%p pfn=%lx", (struct page *)vmemmap_base + REC->pfn, REC->pfn
 *   "page=(unavailable) pfn=%lx", REC->pfn
 *
 * In a table of names, only the entries that depend on one go, and their values print as numbers.
 */
#pragma once

/* Returns the text of the format file @format without them, or NULL if it names none. */
char *print_format_without_unknowns(const char *format);
