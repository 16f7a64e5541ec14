/* The arguments of an SDT marker, from assembler text to tracefs fetches. */
#pragma once

#include "elf/symbols.h"

/* <sys/sdt.h> allows 12. */
enum {
	SDT_OPERANDS_MOST = 128
};

enum sdt_operand_kind {
	SDT_REGISTER,
	SDT_HIGH_BYTE, /* Bits 8 to 15 of a register: %ah. */
	SDT_MEMORY,    /* At register + offset. */
	SDT_CONSTANT,  /* The value is offset, plus the address of any symbol. */
	SDT_SYMBOL,    /* At symbol + offset, plus any register. */
	SDT_UNFETCHABLE,
};

struct sdt_operand {
	char *text; /* As the note has it, without the size. */
	enum sdt_operand_kind kind;
	unsigned size; /* In bytes. */
	bool is_signed;
	bool is_float;
	const char *base; /* The register as tracefs calls it, without '%'. */
	int64_t offset;
	char *symbol;
	const char *reason; /* Why it is SDT_UNFETCHABLE. */
};

/* An array of struct sdt_operand, one for each argument. @machine is an EM_ number. */
GArray *sdt_operands_parse(unsigned machine, const char *arguments, GError **error);

/*
 * The tracefs fetch, without a type, for a probe at @address: "%di", "-28(%sp)", "\5".
 * NULL with ERROR_UNSUPPORTED and the bare reason if there is none. @symbols may be NULL
 * unless the operand has a symbol.
 */
char *sdt_operand_fetch(const struct sdt_operand *operand, unsigned machine,
			const symbol_table *symbols, uint64_t address, GError **error);
/* Its offset, plus the link-time address of its symbol if it has one. */
bool sdt_operand_displacement(const struct sdt_operand *operand, const symbol_table *symbols,
			      uint64_t *displacement, GError **error);

/* The tracefs type: "s32", "u64", "b8@8/16". A float is shown as its bits, "x64". */
const char *sdt_operand_type(const struct sdt_operand *operand);
