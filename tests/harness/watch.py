"""The program whose variables the tests of --watch watch."""


def build_writes(compile, flags=""):
    """Returns the program and its library."""
    library = compile("watch/library.c", "-O2 -g -shared -fPIC", name="libwatched.so")
    return compile("watch/writes.c", f"-O2 -g -pthread {flags} -L{library.parent} -lwatched "
                   f"-Wl,-rpath,{library.parent}"), library
