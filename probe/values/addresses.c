#include "probe/values/addresses.h"

#include <netinet/in.h>
#include <sys/un.h>

#include "value/made_type.h"

static bool is_socket_address(struct type type)
{
	static const char *const names[] = { "sockaddr",
					     "sockaddr_in",
					     "sockaddr_in6",
					     "sockaddr_un",
					     "sockaddr_storage",
					     "sockaddr_unsized",
					     "__kernel_sockaddr_storage",
					     NULL };
	struct type_info info;
	return type_is_called(type_resolve(type, &info), names) && info.kind == TYPE_STRUCT;
}

static bool is_struct(struct type type, const char *name)
{
	struct type_info info;
	type_resolve(type, &info);
	return info.kind == TYPE_STRUCT && !g_strcmp0(info.name, name);
}

static struct item view_as(struct builder *builder, const struct item *item, unsigned node,
			   const char *name, size_t offset, struct type type)
{
	struct item child = builder_child(builder, item, node, NULL, ".%s", name);
	child.object.type = type;
	child.object.bit_offset += offset * CHAR_BIT;
	return child;
}

static void add_wording(struct builder *builder, const struct item *item, unsigned node,
			unsigned family, const char *word)
{
	struct item child = builder_child(builder, item, node, NULL, "%s", "");
	struct shape_node *wording =
		shape_node(builder->shape, builder_open(builder, &child, SHAPE_WORDING));
	wording->number = family;
	wording->word = g_strdup(word);
}

/* An abstract name follows a NUL, and is written with @ in its place. */
static void add_unix_name(struct builder *builder, const struct item *path)
{
	g_auto(failure) unused = { 0 };
	struct type_info info;
	type_resolve(path->object.type, &info);
	const expr *start = object_address(builder->walker, &path->object, &unused);
	const expr *two =
		expr_guard(path->object.guard, expr_load(start, sizeof(uint16_t), SPACE_DEFAULT));
	const expr *is_abstract = expr_select(expr_extend(two, CHAR_BIT, false), expr_constant(0),
					      expr_not(expr_not(two)));
	unsigned node =
		builder_open_number(builder, path, SHAPE_PHRASE, ".is_abstract", is_abstract,
				    (struct value_type){ VALUE_BOOLEAN, CHAR_BIT });
	shape_node(builder->shape, node)->word = g_strdup("$0");
	struct item name = builder_child(builder, path, node, NULL, "%s", "");
	name.object =
		object_in_memory(path->object.type, expr_binary(EXPR_ADD, start, is_abstract));
	builder_add_leaf(builder, &name, READING_NONE);
	add_wording(builder, path, node, true, "@$0");
}

/* The layouts are those of the system calls, and so are the same in every kernel and C library. */
static void add_socket_address(struct builder *builder, const struct item *item)
{
	static const struct {
		const char *type, *name, *word;
		unsigned family;
	} families[] = { { "sockaddr_in", "AF_INET", "$1:$0", AF_INET },
			 { "sockaddr_in6", "AF_INET6", "[$2]:$0", AF_INET6 },
			 { "sockaddr_un", "AF_UNIX", "unix:$3", AF_UNIX } };
	struct type byte = type_make_integer(1, false),
		    half = type_make_integer(sizeof(uint16_t), false), letter;
	type_make_builtin("char", 0, &letter);
	struct object first = item->object;
	first.type = half;
	const expr *family = builder_number(builder, &first);
	struct value_type type = { VALUE_INTEGER, sizeof(uint16_t) * CHAR_BIT };
	for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
		value_type_add_enumerator(&type, families[i].name, families[i].family);
	unsigned node = builder_open_number(builder, item, SHAPE_PHRASE, ".family", family, type);
	struct item pieces[] = {
		view_as(builder, item, node, "port", offsetof(struct sockaddr_in, sin_port), half),
		view_as(builder, item, node, "ipv4", offsetof(struct sockaddr_in, sin_addr),
			type_make_array(byte, 0)),
		view_as(builder, item, node, "ipv6", offsetof(struct sockaddr_in6, sin6_addr),
			type_make_array(byte, 0)),
		view_as(builder, item, node, "path", offsetof(struct sockaddr_un, sun_path),
			type_make_array(letter, sizeof(((struct sockaddr_un *)0)->sun_path))),
	};
	pieces[0].object.owner = "sockaddr_in";
	pieces[0].object.name = "sin_port";
	const char *fallback = "family $=";
	const expr *has_port = expr_constant(0);
	for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
		/* Its type says what it is, even where the family has not been filled in. */
		bool is_declared = is_struct(item->object.type, families[i].type);
		const expr *holds =
			expr_binary(EXPR_EQUAL, family, expr_constant(families[i].family));
		if (is_declared)
			holds = expr_binary(EXPR_OR, holds, expr_not(family));
		pieces[i + 1].object.guard = holds;
		has_port = families[i].family == AF_UNIX ? has_port
							 : expr_binary(EXPR_OR, holds, has_port);
		fallback = is_declared ? families[i].word : fallback;
	}
	pieces[0].object.guard = has_port;
	static const enum special_cast readings[] = { READING_NONE, READING_IPV4, READING_IPV6 };
	for (size_t i = 0; i < G_N_ELEMENTS(readings); i++)
		builder_add_leaf(builder, &pieces[i], readings[i]);
	add_unix_name(builder, &pieces[G_N_ELEMENTS(readings)]);
	shape_node(builder->shape, node)->word = g_strdup("family $=");
	for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
		add_wording(builder, item, node, families[i].family, families[i].word);
	add_wording(builder, item, node, AF_UNSPEC, fallback);
}

static bool is_mac(const struct object *object, const struct type_info *info)
{
	struct type_info element;
	type_resolve(info->target, &element);
	return info->kind == TYPE_ARRAY && info->count == MAC_BYTES && element.size == 1 &&
	       !element.is_signed && object->name &&
	       g_regex_match_simple("mac|addr|bssid|ether|^h_(dest|source)$", object->name,
				    G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

bool addresses_add(struct builder *builder, struct item *item)
{
	struct object *object = &item->object;
	struct type_info info;
	type_resolve(object->type, &info);
	bool counts = builder->request->how.is_general;
	if (info.kind == TYPE_POINTER && item->is_root &&
	    (is_socket_address(info.target) || (counts && is_struct(info.target, "in6_addr")))) {
		builder_follow(builder, item, "NULL");
		return addresses_add(builder, item);
	}
	bool is_in_memory =
		object->location.count == 1 && object->location.pieces[0].kind == PIECE_MEMORY;
	if (is_socket_address(object->type))
		add_socket_address(builder, item);
	else if (is_struct(object->type, "in_addr"))
		builder_add_leaf(builder, item, READING_IPV4);
	else if (counts && is_in_memory &&
		 (is_struct(object->type, "in6_addr") || is_mac(object, &info)))
		builder_add_leaf(builder, item,
				 info.kind == TYPE_ARRAY ? READING_MAC : READING_IPV6);
	else
		return false;
	return true;
}
