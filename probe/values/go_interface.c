#include "probe/values/go_interface.h"

#include "dwarf/scope/globals.h"
#include "probe/values/go_runtime.h"

enum piece_of_error {
	ERROR_MESSAGE,
	ERROR_OPERATION,
	ERROR_SUBJECT,
	ERROR_CAUSE,
	ERROR_PIECES,
};

enum {
	MAX_CAUSES = 3,
	WORD_BITS = 64,
	/* A table has a digit of 4 bits for each kind of error: which of its words has a piece. */
	DIGIT_BITS = 4,
	NO_WORD = 15,
};

/* In a wording, $0 to $3 are the pieces, and $q quotes one. A kind is an index here, plus 1. */
static const struct error_type {
	const char *name, *wording;
	const char *members[ERROR_PIECES];
} error_types[] = {
	{ "syscall.Errno", "$0" },
	{ "*errors.errorString", "$0", { "s" } },
	{ "*fmt.wrapError", "$0", { "msg" } },
	{ "*fmt.wrapErrors", "$0", { "msg" } },
	{ "*io/fs.PathError", "$1 $2: $3", { NULL, "Op", "Path", "Err" } },
	{ "*os.SyscallError", "$1: $3", { NULL, "Syscall", NULL, "Err" } },
	{ "*os.LinkError", "$1 $2 $0: $3", { "New", "Op", "Old", "Err" } },
	{ "*strconv.NumError", "strconv.$1: parsing $q2: $3", { NULL, "Func", "Num", "Err" } },
	{ "*net/url.Error", "$1 $q2: $3", { NULL, "Op", "URL", "Err" } },
	{ "*net.OpError", "$1 $2 ...: $3", { NULL, "Op", "Net", "Err" } },
	{ "*os/exec.Error", "exec: $q2: $3", { NULL, NULL, "Name", "Err" } },
	{ "*encoding/json.SyntaxError", "$0", { "msg" } },
	{ "context.deadlineExceededError", "context deadline exceeded" },
	{ "*internal/poll.DeadlineExceededError", "i/o timeout" },
	{ "internal/poll.errNetClosing", "use of closed network connection" },
};
G_STATIC_ASSERT(G_N_ELEMENTS(error_types) < WORD_BITS / DIGIT_BITS);

struct errors {
	struct builder *builder;
	unsigned word;
	struct type interface;
	const expr *
		addresses[G_N_ELEMENTS(error_types)]; /* NULL where the program has no such type. */
	uint64_t words[ERROR_PIECES];
	const expr *errno_texts; /* Go's own table, or NULL. */
	uint64_t errno_count;
};

/* The two words of an interface. */
struct held {
	const expr *tag; /* 0 if it is nil. */
	const expr *data;
	struct object descriptor;
};

static const expr *load(const struct errors *errors, const expr *address, unsigned index)
{
	return expr_load(expr_offset(address, (uint64_t)index * errors->word), errors->word,
			 SPACE_DEFAULT);
}

static bool read_interface(struct builder *builder, const struct object *interface,
			   struct held *held)
{
	struct object tag = *interface, data = *interface;
	struct type_info info;
	bool has_table = object_enter(&tag, "tab");
	if ((!has_table && !object_enter(&tag, "_type")) || !object_enter(&data, "data"))
		return false;
	held->tag = builder_number(builder, &tag);
	held->data = builder_number(builder, &data);
	type_resolve(tag.type, &info);
	held->descriptor = object_in_memory(info.target, held->tag);
	held->descriptor.guard = held->tag;
	if (has_table && !object_enter(&held->descriptor, "Type|_type"))
		return false;
	if (has_table)
		type_resolve(held->descriptor.type, &info);
	held->descriptor =
		object_in_memory(info.target, has_table ? builder_number(builder, &held->descriptor)
							: expr_guard(held->tag, held->tag));
	return true;
}

static const expr *type_address(const struct held *held)
{
	return held->descriptor.location.pieces[0].value;
}

static bool place_members(struct errors *errors, struct type pointer, size_t index)
{
	struct type_info info;
	type_resolve(pointer, &info);
	unsigned shift = (unsigned)(index + 1) * DIGIT_BITS;
	for (int piece = 0; piece < ERROR_PIECES; piece++) {
		const char *name = error_types[index].members[piece];
		struct object member = { info.target };
		if (!name)
			continue;
		uint64_t word = object_enter(&member, name)
					? member.bit_offset / CHAR_BIT / errors->word
					: NO_WORD;
		if (word >= NO_WORD)
			return false;
		errors->words[piece] ^= (word ^ NO_WORD) << shift;
	}
	return true;
}

static void find_error_types(const struct go_runtime *runtime, struct errors *errors)
{
	const struct walker *walker = runtime->walker;
	struct variable table;
	struct type_info info;
	if (global_find(walker->target->debug, walker->site, "syscall.errors", &table, NULL) ==
		    GLOBAL_FOUND &&
	    table.location.pieces[0].kind == PIECE_MEMORY) {
		type_resolve(table.type, &info);
		errors->errno_texts = table.location.pieces[0].value;
		errors->errno_count = info.count;
	}
	memset(errors->words, UINT8_MAX, sizeof(errors->words));
	for (size_t i = !errors->errno_texts; i < G_N_ELEMENTS(error_types); i++) {
		struct type type;
		if (!go_runtime_find_type(runtime, error_types[i].name, &type,
					  &errors->addresses[i]) ||
		    !place_members(errors, type, i))
			errors->addresses[i] = NULL;
	}
}

/* 0 for a type whose text kp does not know. */
static const expr *find_kind(const struct errors *errors, const expr *type)
{
	const expr *kind = expr_constant(0);
	for (size_t i = 0; i < G_N_ELEMENTS(error_types); i++)
		if (errors->addresses[i])
			kind = expr_select(expr_binary(EXPR_EQUAL, type, errors->addresses[i]),
					   expr_constant(i + 1), kind);
	return kind;
}

static const expr *find_piece(const struct errors *errors, const expr *kind, const expr *data,
			      enum piece_of_error piece)
{
	const expr *shift = expr_binary(EXPR_MULTIPLY, kind, expr_constant(DIGIT_BITS));
	const expr *word = expr_extend(
		expr_binary(EXPR_SHIFT_RIGHT, expr_constant(errors->words[piece]), shift),
		DIGIT_BITS, false);
	const expr *address = expr_guard(
		expr_binary(EXPR_LESS, word, expr_constant(NO_WORD)),
		expr_binary(EXPR_ADD, data,
			    expr_binary(EXPR_MULTIPLY, word, expr_constant(errors->word))));
	if (piece != ERROR_MESSAGE || !errors->addresses[0])
		return address;
	const expr *number = load(errors, data, 0);
	const expr *text =
		expr_binary(EXPR_ADD, errors->errno_texts,
			    expr_binary(EXPR_MULTIPLY, number, expr_constant(2ULL * errors->word)));
	return expr_select(
		expr_binary(EXPR_EQUAL, kind, expr_constant(1)),
		expr_guard(expr_binary(EXPR_LESS, number, expr_constant(errors->errno_count)),
			   text),
		address);
}

/* A child of @node that only other parts use. */
static void add_hidden(struct builder *builder, const struct item *item, unsigned node,
		       const char *suffix, const expr *value)
{
	struct item child = builder_child(builder, item, node, NULL, "%s", "");
	builder_share(builder, &child, suffix, value);
}

/* Its data and its kind have parts of their own. */
static void add_error_text(const struct errors *errors, const struct item *item, const expr *kind,
			   const expr *data, unsigned causes)
{
	static const char *const names[] = { "message", "op", "subject" };
	struct builder *builder = errors->builder;
	unsigned node =
		builder_open_number(builder, item, SHAPE_PHRASE, ".wording", expr_guard(kind, kind),
				    (struct value_type){ VALUE_INTEGER, CHAR_BIT });
	shape_node(builder->shape, node)->word = g_strdup("");
	for (enum piece_of_error piece = 0; piece < ERROR_CAUSE; piece++) {
		struct item text = builder_child(builder, item, node, NULL, ".%s", names[piece]);
		const expr *string = find_piece(errors, kind, data, piece);
		builder_add_text(builder, &text, load(errors, string, 0), load(errors, string, 1));
	}
	struct item cause = builder_child(builder, item, node, NULL, ".cause");
	struct object interface =
		object_in_memory(errors->interface, find_piece(errors, kind, data, ERROR_CAUSE));
	struct held held;
	if (causes && read_interface(builder, &interface, &held)) {
		const expr *inner_kind = find_kind(errors, type_address(&held));
		add_error_text(errors, &cause, inner_kind, held.data, causes - 1);
		add_hidden(builder, &cause, node, ".type_at", type_address(&held));
		add_hidden(builder, &cause, node, ".kind", inner_kind);
		add_hidden(builder, &cause, node, ".data", held.data);
	} else {
		builder_open(builder, &cause, SHAPE_OMITTED);
	}
	for (size_t i = 0; i < G_N_ELEMENTS(error_types); i++) {
		if (!errors->addresses[i])
			continue;
		struct shape_node *wording = shape_node(
			builder->shape,
			builder_open(builder, &(struct item){ .parent = node }, SHAPE_WORDING));
		wording->number = i + 1;
		wording->word = g_strdup(error_types[i].wording);
	}
}

bool go_interface_add(struct builder *builder, struct item *item)
{
	static const char *const interfaces[] = { "runtime.iface", "runtime.eface", NULL },
				 *const error[] = { "error", NULL };
	struct errors errors = { builder, builder->walker->target->arch->address_size,
				 item->object.type };
	struct go_runtime runtime;
	struct held held;
	const expr *name, *length;
	if (!builder->request->how.is_general || !type_is_called(item->object.type, interfaces) ||
	    !go_runtime_find(builder->walker, &runtime) ||
	    !read_interface(builder, &item->object, &held) ||
	    !go_runtime_name_type(&runtime, &held.descriptor, &name, &length))
		return false;
	bool has_text = type_is_called(item->object.type, error) && item->depth &&
			held.data != expr_nothing();
	if (has_text)
		find_error_types(&runtime, &errors);
	const expr *kind = find_kind(&errors, type_address(&held));
	const expr *state = expr_select(held.tag,
					expr_select(kind, expr_constant(INTERFACE_WITH_TEXT),
						    expr_constant(INTERFACE_OPAQUE)),
					expr_constant(INTERFACE_NIL));
	struct value_type states = { VALUE_INTEGER, CHAR_BIT };
	value_type_add_enumerator(&states, "nil", INTERFACE_NIL);
	item->object.guard = NULL;
	unsigned node = builder_open_number(builder, item, SHAPE_INTERFACE, "", state, states);
	struct item child = builder_child(builder, item, node, NULL, ".type");
	builder_add_text(builder, &child, name, length);
	builder_open_number(builder,
			    (struct item[]){ builder_child(builder, item, node, NULL, ".data") },
			    SHAPE_VALUE, "", held.data,
			    (struct value_type){ VALUE_HEX, errors.word * CHAR_BIT });
	if (has_text) {
		child = builder_child(builder, item, node, NULL, "%s", "");
		add_error_text(&errors, &child, kind, held.data, MIN(item->depth - 1, MAX_CAUSES));
		add_hidden(builder, item, node, ".kind", kind);
	}
	add_hidden(builder, item, node, ".type_at", type_address(&held));
	return true;
}
