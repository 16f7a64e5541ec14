#include "probe/variables/byte_order.h"

static bool is_member(const struct object *object, const char *owner, const char *name)
{
	return !g_strcmp0(object->owner, owner) && !g_strcmp0(object->name, name);
}

/* The C library's in_port_t and in_addr_t are used for numbers of either order. */
bool object_is_big_endian(const struct object *object)
{
	static const char *const types[] = { "__be16", "__be32", "__be64", NULL };
	return !object->bit_size &&
	       (type_is_called(object->type, types) || is_member(object, "in_addr", "s_addr") ||
		is_member(object, "sockaddr_in", "sin_port") ||
		is_member(object, "sockaddr_in6", "sin6_port"));
}

bool object_is_ipv4(const struct object *object)
{
	static const char *const types[] = { "__be32", NULL };
	if (is_member(object, "in_addr", "s_addr"))
		return true;
	return object->name && !object->bit_size && type_is_called(object->type, types) &&
	       g_regex_match_simple(
		       "(^|_)([sdlr]addr|[sdt]?ip|gw4?|gateway|nexthop)$|^(src|dst|addr)$|"
		       "^ifa_|(loc|rmt|src|dst|mc|ip)_addr$",
		       object->name, G_REGEX_RAW, 0);
}
