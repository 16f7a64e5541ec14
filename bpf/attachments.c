#include "bpf/attachments.h"

#include "bpf/link_sites.h"
#include "bpf/past_ftrace.h"

enum {
	/* The kernel arms the kprobes of an event in one system call, which Ctrl-C has to wait for.
	 */
	MAX_KPROBES_IN_EVENT = 32,
	/* It compares each new site of an event with all the others. */
	MAX_UPROBES_IN_EVENT = 1024,
};

struct sorter {
	const hit_tables *tables;
	struct binding *known;
	bool has_many;
	GPtrArray *list;
	guint first_open; /* The events before this one are full. */
};

static void free_attachment(void *data)
{
	struct attachment *attached = data;
	g_ptr_array_unref(attached->sites);
	g_hash_table_unref(attached->places);
	g_array_unref(attached->addresses);
	g_array_unref(attached->cookies);
	g_array_unref(attached->functions);
	g_array_unref(attached->keys);
	g_array_unref(attached->indexes);
	g_free(attached);
}

static struct attachment *add_attachment(GPtrArray *list, enum attach_way way)
{
	struct attachment *attached = g_new(struct attachment, 1);
	*attached = (struct attachment){ .way = way,
					 .sites = g_ptr_array_new(),
					 .keys = g_array_new(FALSE, FALSE, sizeof(struct site_key)),
					 .indexes = g_array_new(FALSE, FALSE, sizeof(__u32)),
					 .functions = g_array_new(FALSE, FALSE, sizeof(__u64)),
					 .places = g_hash_table_new(NULL, NULL),
					 .addresses = g_array_new(FALSE, FALSE, sizeof(__u64)),
					 .cookies = g_array_new(FALSE, FALSE, sizeof(__u64)) };
	g_ptr_array_add(list, attached);
	return attached;
}

/*
 * At a return probe the instruction pointer is the caller's. The kernel can say which of its
 * functions returned, which costs each hit a little.
 */
static bool has_own_address(const struct sorter *sorter, const struct hit_site *site)
{
	const probe_def *def = site->planned->def;
	return def && (!def->is_return || (sorter->has_many && def->kind == PROBE_KERNEL));
}

/* What may be the matter with an event, such as a file that was replaced, is said by its name. */
static bool may_share_event(const struct sorter *sorter, const struct hit_site *left,
			    const struct hit_site *right)
{
	if (!sorter->has_many && (left->role == HIT_RETRY || right->role == HIT_RETRY))
		return left->role == right->role && left->table == right->table;
	return has_own_address(sorter, left) && has_own_address(sorter, right) &&
	       left->spec == right->spec && (left->spec || left->table == right->table) &&
	       left->planned->def->is_return == right->planned->def->is_return &&
	       site_runs_last(left) == site_runs_last(right);
}

/* The kernel moves a probe that is on an endbr64 to the next instruction. */
static bool list_keys(const struct sorter *sorter, const struct hit_site *site, void *keys[2],
		      unsigned *count, GError **error)
{
	uint64_t ip;
	if (site->planned->def->is_return ? !binding_find_address(sorter->known, site, &ip, error)
					  : !binding_find_ip(sorter->known, site, &ip, error))
		return false;
	ip += site->shift;
	keys[0] = GUINT_TO_POINTER(place_of_address(ip));
	keys[1] = GUINT_TO_POINTER(place_of_address(ip + ENDBR_BYTES));
	bool may_move = !hit_site_is_user(site) && !site->shift &&
			site->planned->address == site->planned->function_address;
	*count = may_move ? 2 : 1;
	return true;
}

static bool has_room(const struct attachment *attached, void *const *keys, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (g_hash_table_contains(attached->places, keys[i]))
			return false;
	return true;
}

static bool is_full(const struct attachment *attached)
{
	return attached->sites->len >= (hit_site_is_user(attachment_site(attached, 0))
						? MAX_UPROBES_IN_EVENT
						: MAX_KPROBES_IN_EVENT);
}

static bool has_company(const struct sorter *sorter, const struct hit_site *site)
{
	const GPtrArray *sites = sorter->tables->sites;
	for (guint i = 0; !sorter->has_many && i < sites->len; i++)
		if (i != site->index && may_share_event(sorter, sites->pdata[i], site))
			return true;
	return sorter->has_many;
}

static bool place_site(struct sorter *sorter, const struct hit_site *site, GError **error)
{
	GPtrArray *list = sorter->list;
	void *keys[2];
	unsigned count = 0;
	if (has_own_address(sorter, site) && has_company(sorter, site) &&
	    !list_keys(sorter, site, keys, &count, error))
		return false;
	while (sorter->first_open < list->len && is_full(list->pdata[sorter->first_open]))
		sorter->first_open++;
	/* After every event that has a site at this place, so that they run in the plan's order. */
	struct attachment *chosen = NULL;
	for (guint i = list->len; i-- > sorter->first_open;) {
		struct attachment *other = list->pdata[i];
		if (!may_share_event(sorter, attachment_site(other, 0), site))
			continue;
		if (!has_room(other, keys, count))
			break;
		chosen = is_full(other) ? chosen : other;
	}
	if (!chosen) {
		chosen = add_attachment(list, ATTACH_EVENT);
		chosen->cookie = cookie_of_site(site->index);
		chosen->runs_last = site_runs_last(site);
	} else if (count) {
		chosen->cookie |= COOKIE_HAS_PLACES |
				  (site->planned->def->is_return ? COOKIE_BY_FUNCTION : 0);
	}
	g_ptr_array_add(chosen->sites, (void *)site);
	for (unsigned i = 0; i < count; i++)
		g_hash_table_insert(chosen->places, keys[i], (void *)site);
	return true;
}

static struct attachment *find_link(GPtrArray *list, guint first, enum attach_way way,
				    const struct hit_site *site)
{
	for (guint i = first; i < list->len; i++) {
		struct attachment *link = list->pdata[i];
		if (link->way == way &&
		    !g_strcmp0(attachment_site(link, 0)->planned->def->place.path,
			       site->planned->def->place.path))
			return link;
	}
	return add_attachment(list, way);
}

static void add_key(const struct attachment *attached, struct site_key key,
		    const struct hit_site *site)
{
	g_array_append_val(attached->keys, key);
	g_array_append_val(attached->indexes, site->index);
}

static void add_event_keys(const struct attachment *attached)
{
	GHashTableIter each;
	g_hash_table_iter_init(&each, attached->places);
	for (void *place, *site; g_hash_table_iter_next(&each, &place, &site);)
		add_key(attached, (struct site_key){ attached->cookie, GPOINTER_TO_UINT(place) },
			site);
}

static void link_site(GPtrArray *list, guint first, const struct hit_site *site,
		      const struct linked_site *linked)
{
	static const enum link_key keys[2][2] = { { LINK_KEY_ENTRIES, LINK_KEY_RETURNS },
						  { LINK_KEY_CALL_ENTRIES,
						    LINK_KEY_CALL_RETURNS } };
	struct attachment *link = find_link(list, first, linked->way, site);
	bool is_call = linked->way == ATTACH_CALLS, is_return = site->planned->def->is_return;
	__u64 address = linked->address + linked->padding, cookie = cookie_of_site(site->index);
	g_ptr_array_add(link->sites, (void *)site);
	if (linked->way != ATTACH_PROGRAM)
		add_key(link,
			(struct site_key){ keys[is_call][is_return],
					   place_of_address(linked->address) },
			site);
	if (is_call && is_return)
		return;
	g_array_append_val(link->addresses, address);
	if (linked->way == ATTACH_PROGRAM)
		g_array_append_val(link->cookies, cookie);
	else
		g_array_append_val(link->functions, linked->address);
}

/* Of a link's probes on one instruction, the one that is listed first runs last. */
static void add_links(GPtrArray *list, const GPtrArray *sites, const struct linked_site *linked)
{
	guint first = list->len;
	for (int pass = 0; pass < 2; pass++) {
		for (guint i = sites->len; i--;) {
			const struct hit_site *site = sites->pdata[i];
			if (!linked[i].way)
				continue;
			bool is_early = linked[i].way == ATTACH_CALLS
						? !site->planned->def->is_return
						: site_runs_last(site);
			if (is_early == !pass)
				link_site(list, first, site, &linked[i]);
		}
	}
}

GPtrArray *attachments_new(const hit_tables *tables, struct link_choice choice,
			   struct binding *known, GError **error)
{
	g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(free_attachment);
	g_autofree struct linked_site *linked = link_sites_choose(tables, choice, known, error);
	if (!linked)
		return NULL;
	struct sorter sorter = { tables, known, tables->sites->len > FEW_SITES, list };
	g_autoptr(GPtrArray) rest = g_ptr_array_new();
	for (guint i = 0; i < tables->sites->len; i++)
		if (!linked[i].way)
			g_ptr_array_add(rest, tables->sites->pdata[i]);
	if (rest->len > FEW_SITES)
		move_past_ftrace(rest);
	for (guint i = 0; i < rest->len; i++)
		if (!place_site(&sorter, rest->pdata[i], error))
			return NULL;
	for (guint low = 0, high = list->len; low + 1 < high; low++, high--) {
		void *swapped = list->pdata[low];
		list->pdata[low] = list->pdata[high - 1];
		list->pdata[high - 1] = swapped;
	}
	for (guint i = 0; i < list->len; i++)
		if (((const struct attachment *)list->pdata[i])->cookie & COOKIE_HAS_PLACES)
			add_event_keys(list->pdata[i]);
	add_links(list, tables->sites, linked);
	return g_steal_pointer(&list);
}
