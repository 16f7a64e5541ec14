#include "elf/disassembler.h"

#include "base/error.h"
#include "config.h"

#ifdef HAVE_CAPSTONE

#include <capstone.h>
#include <dlfcn.h>
#include <elf.h>

/* Linking it would add 2 ms to every start. Its structures change with the major version. */
#define LIBRARY "libcapstone.so." G_STRINGIFY(CS_API_MAJOR)

static struct {
	__typeof__(cs_open) *open;
	__typeof__(cs_option) *option;
	__typeof__(cs_malloc) *allocate;
	__typeof__(cs_disasm_iter) *next;
} capstone;

static struct engine {
	unsigned machine;
	cs_arch arch;
	cs_mode mode;
	csh handle;
	cs_insn *decoded;
} engines[] = {
	{ EM_X86_64, CS_ARCH_X86, CS_MODE_64 },
	{ EM_386, CS_ARCH_X86, CS_MODE_32 },
	{ EM_AARCH64, CS_ARCH_ARM64, CS_MODE_ARM },
};

static bool library_load(GError **error)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	if (library) {
		capstone.open = dlsym(library, "cs_open");
		capstone.option = dlsym(library, "cs_option");
		capstone.allocate = dlsym(library, "cs_malloc");
		capstone.next = dlsym(library, "cs_disasm_iter");
	}
	if (capstone.open && capstone.option && capstone.allocate && capstone.next)
		return true;
	error_set(error, ERROR_UNSUPPORTED, "decoding instructions needs Capstone: %s", dlerror());
	return error_hint(error, "Install it: apt install libcapstone%d", CS_API_MAJOR);
}

static bool engine_start(struct engine *engine, GError **error)
{
	if (!library_load(error))
		return false;
	if (capstone.open(engine->arch, engine->mode, &engine->handle) == CS_ERR_OK) {
		if (engine->arch == CS_ARCH_X86)
			capstone.option(engine->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
		engine->decoded = capstone.allocate(engine->handle);
	}
	return engine->decoded ||
	       error_set(error, ERROR_UNSUPPORTED, LIBRARY " was built without this architecture");
}

static struct engine *engine_for(unsigned machine, GError **error)
{
	for (struct engine *engine = engines; engine < engines + G_N_ELEMENTS(engines); engine++)
		if (engine->machine == machine)
			return engine->decoded || engine_start(engine, error) ? engine : NULL;
	error_set(error, ERROR_UNSUPPORTED, "kp cannot decode the code of ELF machine %u", machine);
	return NULL;
}

bool disassembler_decode(unsigned machine, struct bytes bytes, struct instruction *instruction,
			 GError **error)
{
	struct engine *engine = engine_for(machine, error);
	if (!engine)
		return false;
	uint64_t address = instruction->address;
	instruction->size = 0;
	if (!capstone.next(engine->handle, &bytes.data, &bytes.size, &address, engine->decoded))
		return true;
	instruction->size = engine->decoded->size;
	g_strlcpy(instruction->mnemonic, engine->decoded->mnemonic, sizeof(instruction->mnemonic));
	g_strlcpy(instruction->operands, engine->decoded->op_str, sizeof(instruction->operands));
	return true;
}

#else

bool disassembler_decode(G_GNUC_UNUSED unsigned machine, G_GNUC_UNUSED struct bytes bytes,
			 G_GNUC_UNUSED struct instruction *instruction, GError **error)
{
	error_set(error, ERROR_UNSUPPORTED,
		  "decoding instructions needs Capstone, and this kp was built without it");
	return error_hint(error, "Install libcapstone-dev and build with -Dcapstone=enabled.");
}

#endif
