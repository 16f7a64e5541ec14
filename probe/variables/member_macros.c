#include "probe/variables/member_macros.h"

#include "probe/variables/object.h"

/* A name that ends in _ is a prefix, and the rest of what was typed follows the way. */
static const struct macro {
	const char *owner, *name, *way;
} macros[] = {
	{ "sock", "sk_", "__sk_common.skc_" },
	{ "inet_sock", "inet_daddr", "sk.__sk_common.skc_daddr" },
	{ "inet_sock", "inet_rcv_saddr", "sk.__sk_common.skc_rcv_saddr" },
	{ "inet_sock", "inet_dport", "sk.__sk_common.skc_dport" },
	{ "inet_sock", "inet_num", "sk.__sk_common.skc_num" },
	{ "inet_timewait_sock", "tw_", "__tw_common.skc_" },
	{ "request_sock", "rsk_", "__req_common.skc_" },
	{ "inet_request_sock", "ir_loc_addr", "req.__req_common.skc_rcv_saddr" },
	{ "inet_request_sock", "ir_rmt_addr", "req.__req_common.skc_daddr" },
	{ "inet_request_sock", "ir_num", "req.__req_common.skc_num" },
	{ "inet_request_sock", "ir_rmt_port", "req.__req_common.skc_dport" },
	{ "inet_request_sock", "ir_v6_loc_addr", "req.__req_common.skc_v6_rcv_saddr" },
	{ "inet_request_sock", "ir_v6_rmt_addr", "req.__req_common.skc_v6_daddr" },
	{ "inet_request_sock", "ir_iif", "req.__req_common.skc_bound_dev_if" },
	{ "inet_request_sock", "ireq_state", "req.__req_common.skc_state" },
	{ "inet_request_sock", "ireq_family", "req.__req_common.skc_family" },
	{ "flowi", "flowi_", "u.__fl_common.flowic_" },
	{ "flowi4", "flowi4_", "__fl_common.flowic_" },
	{ "flowi4", "fl4_sport", "uli.ports.sport" },
	{ "flowi4", "fl4_dport", "uli.ports.dport" },
	{ "flowi6", "flowi6_", "__fl_common.flowic_" },
	{ "flowi6", "fl6_sport", "uli.ports.sport" },
	{ "flowi6", "fl6_dport", "uli.ports.dport" },
	{ "in6_addr", "s6_addr", "in6_u.u6_addr8|__in6_u.__u6_addr8" },
	{ "in6_addr", "s6_addr16", "in6_u.u6_addr16|__in6_u.__u6_addr16" },
	{ "in6_addr", "s6_addr32", "in6_u.u6_addr32|__in6_u.__u6_addr32" },
};

static bool is_for(const struct macro *macro, struct type type)
{
	struct type_info info;
	type_resolve(type, &info);
	return !g_strcmp0(info.name, macro->owner);
}

static bool is_prefix(const struct macro *macro)
{
	return g_str_has_suffix(macro->name, "_");
}

char *member_macro_expand(struct type type, const char *name)
{
	for (const struct macro *macro = macros; macro < macros + G_N_ELEMENTS(macros); macro++)
		if ((is_prefix(macro) ? g_str_has_prefix(name, macro->name)
				      : g_str_equal(name, macro->name)) &&
		    is_for(macro, type))
			return g_strconcat(macro->way, name + strlen(macro->name), NULL);
	return NULL;
}

static void add_prefixed(const struct macro *macro, struct type type, GPtrArray *names)
{
	const char *prefix = strrchr(macro->way, '.') + 1;
	g_autofree char *way = g_strndup(macro->way, (size_t)(prefix - macro->way - 1));
	struct object inner = { type };
	g_autoptr(GArray) members =
		object_enter(&inner, way) ? type_named_members(inner.type) : NULL;
	for (guint i = 0; members && i < members->len; i++) {
		const char *name = g_array_index(members, struct type_member, i).name;
		if (g_str_has_prefix(name, prefix))
			g_ptr_array_add(names,
					g_strconcat(macro->name, name + strlen(prefix), NULL));
	}
}

GPtrArray *member_macro_names(struct type type)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	for (const struct macro *macro = macros; macro < macros + G_N_ELEMENTS(macros); macro++) {
		if (is_for(macro, type) && is_prefix(macro))
			add_prefixed(macro, type, names);
		else if (is_for(macro, type))
			g_ptr_array_add(names, g_strdup(macro->name));
	}
	return names;
}
