#include "bpf/attachments.h"

enum {
	ENDBR_BYTES = 4
};

static void free_attachment(void *data)
{
	struct attachment *attached = data;
	g_ptr_array_unref(attached->sites);
	g_hash_table_unref(attached->places);
	g_free(attached);
}

static bool runs_last(const struct hit_site *site)
{
	return site->role == HIT_END ||
	       (site->role == HIT_POINT && plan_site_ends_call(site->planned));
}

static struct attachment *add_attachment(GPtrArray *list, const struct hit_site *site)
{
	struct attachment *attached = g_new(struct attachment, 1);
	*attached = (struct attachment){ .sites = g_ptr_array_new(),
					 .cookie = site->index * 2,
					 .places = g_hash_table_new(NULL, NULL),
					 .runs_last = runs_last(site) };
	g_ptr_array_add(attached->sites, (void *)site);
	g_ptr_array_add(list, attached);
	return attached;
}

/* At a return probe the instruction pointer is the caller's, so it can tell nothing apart. */
static bool has_own_address(const struct hit_site *site)
{
	return site->planned->def && !site->planned->def->is_return;
}

/* What may be the matter with an event, such as a file that was replaced, is said by its name. */
static bool may_share_event(const struct hit_site *left, const struct hit_site *right)
{
	if (left->role == HIT_RETRY || right->role == HIT_RETRY)
		return left->role == right->role && left->table == right->table;
	return has_own_address(left) && has_own_address(right) && left->spec == right->spec &&
	       (left->spec || left->table == right->table) && runs_last(left) == runs_last(right);
}

/* The kernel moves a probe that is on an endbr64 to the next instruction. */
static unsigned list_keys(const struct hit_site *site, uint64_t ip, void *keys[2])
{
	keys[0] = GUINT_TO_POINTER(ip & PAGE_OFFSET_MASK);
	keys[1] = GUINT_TO_POINTER((ip + ENDBR_BYTES) & PAGE_OFFSET_MASK);
	bool may_move = !hit_site_is_user(site) &&
			site->planned->address == site->planned->function_address;
	return may_move ? 2 : 1;
}

static bool has_room(const struct attachment *attached, void *const *keys, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		if (g_hash_table_contains(attached->places, keys[i]))
			return false;
	return true;
}

static bool has_company(const hit_tables *tables, const struct hit_site *site)
{
	for (guint i = 0; i < tables->sites->len; i++)
		if (i != site->index && may_share_event(tables->sites->pdata[i], site))
			return true;
	return false;
}

static bool place_site(GPtrArray *list, const hit_tables *tables, const struct hit_site *site,
		       struct binding *known, GError **error)
{
	void *keys[2];
	unsigned count = 0;
	uint64_t ip;
	if (has_own_address(site) && has_company(tables, site)) {
		if (!binding_find_ip(known, site, &ip, error))
			return false;
		count = list_keys(site, ip, keys);
	}
	/* After every event that has a site at this place, so that they run in the plan's order. */
	struct attachment *chosen = NULL;
	for (guint i = list->len; i--;) {
		struct attachment *other = list->pdata[i];
		if (!may_share_event(attachment_site(other, 0), site))
			continue;
		if (!has_room(other, keys, count))
			break;
		chosen = other;
	}
	if (chosen) {
		g_ptr_array_add(chosen->sites, (void *)site);
		chosen->cookie |= count > 0;
	} else {
		chosen = add_attachment(list, site);
	}
	for (unsigned i = 0; i < count; i++)
		g_hash_table_insert(chosen->places, keys[i], (void *)site);
	return true;
}

GPtrArray *attachments_new(const hit_tables *tables, struct binding *known, GError **error)
{
	g_autoptr(GPtrArray) list = g_ptr_array_new_with_free_func(free_attachment);
	for (guint i = 0; i < tables->sites->len; i++)
		if (!place_site(list, tables, tables->sites->pdata[i], known, error))
			return NULL;
	for (guint low = 0, high = list->len; low + 1 < high; low++, high--) {
		void *swapped = list->pdata[low];
		list->pdata[low] = list->pdata[high - 1];
		list->pdata[high - 1] = swapped;
	}
	return g_steal_pointer(&list);
}
