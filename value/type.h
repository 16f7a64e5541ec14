/* A source-level type, whether DWARF or BTF describes it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* How many typedefs, pointers or nested structs kp follows. Damaged data can hold a cycle. */
enum {
	TYPE_DEPTH_MOST = 64
};

enum type_kind {
	TYPE_VOID,
	TYPE_UNKNOWN,
	TYPE_INTEGER,
	TYPE_ENUM,
	TYPE_FLOAT,
	TYPE_POINTER,
	TYPE_REFERENCE,
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_UNION,
	TYPE_FUNCTION,
	TYPE_TYPEDEF,
	TYPE_QUALIFIER, /* `name` is "const", "volatile" or the like, or NULL for a mere tag. */
};

/* A small value that borrows from its source. All zeros is void. */
struct type {
	const struct type_source *source;
	void *owner;
	uint64_t id;
};

/* What a pointer's value counts from. */
enum pointer_base {
	POINTER_PLAIN,
	POINTER_SEGMENT, /* Or any other named address space. */
	POINTER_PER_CPU,
};

struct type_info {
	enum type_kind kind;
	const char *name;   /* Without "struct". NULL if it has none. */
	uint64_t size;	    /* In bytes. Not set for arrays, typedefs and qualifiers. */
	uint64_t count;	    /* Of an array; 0 if unknown. */
	struct type target; /* What is pointed to, renamed, qualified, or held in an array. */
	enum pointer_base base;
	bool is_signed;
	bool is_character;
	bool is_boolean;
	bool is_declaration; /* A struct whose members are not given here. */
	bool is_plain;	     /* A struct that is passed as C would pass it. */
};

struct type_member {
	const char *name; /* NULL for an anonymous struct or union, or a base class. */
	struct type type;
	uint64_t bit_offset;
	unsigned bit_size;   /* 0 unless it is a bitfield. */
	bool offset_unknown; /* A virtual base class. */
	bool is_static;	     /* Or an enumerator of the class: it has no place in the object. */
	bool is_import; /* Only from a source: a `using` that picks the base's member in `entry`. */
	struct type entry; /* Its own, if DWARF describes it: see type_die(). */
};

struct type_enumerator {
	const char *name;
	int64_t value;
};

/* One of the forms of a Rust enum that has data. */
struct type_variant {
	struct type_member member; /* A struct of its fields, named as it is. */
	bool is_default;	   /* It stands for every value of the tag that no other has. */
	uint64_t tag;
};

struct type_source {
	void (*describe)(struct type type, struct type_info *info);
	/* Appends a struct type_member for each member, or a struct type_enumerator for each name.
	 */
	void (*members)(struct type type, GArray *members);
	void (*enumerators)(struct type type, GArray *enumerators);
	/* The one definition of a declared struct. May be NULL. */
	bool (*define)(struct type declared, struct type *defined);
	/* These may be NULL too. The first appends each struct type_variant. */
	void (*variants)(struct type type, struct type_member *tag, GArray *variants);
	bool (*first_argument)(struct type type, struct type *argument);
};

/* Describes @type after its typedefs and qualifiers, and returns that type. Sets `size` too. */
struct type type_resolve(struct type type, struct type_info *info);
/* The same, and looks elsewhere for the definition of a struct that is only declared. */
struct type type_resolve_defined(struct type type, struct type_info *info);
/* As -V prints it: "struct file*", "char[16]". */
char *type_name(struct type type);

/* Those that an object holds. The functions below find static ones too. */
GArray *type_members(struct type type);
GArray *type_enumerators(struct type type);
/* Empty unless it is a Rust enum with data. *@tag has the type void if there is only one form. */
GArray *type_variants(struct type type, struct type_member *tag);
/* The T of Vec<T>. */
bool type_first_argument(struct type type, struct type *argument);
/* Whether @type is called one of the @names, itself or through its typedefs. */
bool type_is_called(struct type type, const char *const *names);
/* Whether it has no size, or is a struct of which no member has any. */
bool type_holds_nothing(struct type type);
/* Looks through anonymous members and base classes. False if there is none, or no single one. */
bool type_find_member(struct type type, const char *name, struct type_member *found);

enum member_presence {
	MEMBER_ABSENT,
	MEMBER_PRESENT,	 /* Once or more. */
	MEMBER_IN_DOUBT, /* Not seen, but the class or one of its bases is only declared. */
};

enum member_presence type_has_member(struct type type, const char *name);
/* Every member that type_find_member() can reach, with offsets from the start of @type. */
GArray *type_named_members(struct type type);
