"""Where the x86-64 ABI puts each parameter of a kernel function, by the kernel's BTF."""
from collections import defaultdict

from harness.process import run

REGISTERS = "%di", "%si", "%dx", "%cx", "%r8", "%r9"
ALIASES = "TYPEDEF", "CONST", "VOLATILE", "RESTRICT", "TYPE_TAG"


def dump(*arguments):
    return run("/usr/sbin/bpftool", "-j", "btf", "dump", "file", *arguments).json()["types"]


class Prototypes:
    def __init__(self, vmlinux, module=None):
        base = dump(vmlinux)
        own = dump(module, "-B", vmlinux) if module else base
        self.types = {each["id"]: each for each in base + own}
        self.functions = defaultdict(list)
        for each in own:
            if each["kind"] == "FUNC":
                self.functions[each["name"]].append(self.types[each["type_id"]])

    def plain(self, number):
        while self.types[number]["kind"] in ALIASES:
            number = self.types[number]["type_id"]
        return self.types[number]

    def parameters(self, name):
        """For each parameter's name, its fetches by word and its size. None if BTF cannot say."""
        if len(self.functions[name]) != 1:
            return None
        [prototype] = self.functions[name]
        result = prototype["ret_type_id"] and self.plain(prototype["ret_type_id"])
        free = list(REGISTERS[bool(result and result.get("size", 8) > 16):])
        places, stack = {}, 8
        for parameter in prototype["params"]:
            if not parameter["type_id"]:
                break
            size = self.plain(parameter["type_id"]).get("size", 8)
            words = (size + 7) // 8
            if words <= min(2, len(free)):
                fetches, free = free[:words], free[words:]
            else:
                fetches = [f"+{stack + 8 * word}(%sp)" for word in range(words)]
                stack += 8 * words
            places[parameter["name"]] = fetches, size
        return places
