#include "elf/demangle.h"
#include "elf/qualified_name.h"

#define ADD "shop::Cart::add(char const*, unsigned long) const"
#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
#define DISPLAY "<shop::cart::Cart as core::fmt::Display>::fmt"

static const struct {
	const char *typed;
	const char *demangled;
	bool matches;
} pairs[] = {
	{ "add", ADD, true },
	{ "Cart::add", ADD, true },
	{ "::shop::Cart::add", ADD, true },
	{ "add(const char *, size_t)", ADD, true },
	{ "add(const char*,long unsigned int)const", ADD, true },
	{ "::Cart::add", ADD, false },
	{ "art::add", ADD, false },
	{ "shop::add", ADD, false },
	{ "add()", ADD, false },
	{ "add(char *, size_t)", ADD, false },
	{ "add(const char *)", ADD, false },
	{ "get() const", "A::get()", false },
	{ "get(void)", "A::get()", true },
	{ "f(const std::string &)", "f(" STRING " const&)", true },
	{ "f(std::vector<int>)", "f(std::vector<int, std::allocator<int> >)", true },
	{ "f(std::vector<long>)", "f(std::vector<int, std::allocator<int> >)", false },
	{ "twice", "twice<int>(int)", true },
	{ "int twice<int>(int)", "twice<int>(int)", true },
	{ "twice<long>", "twice<int>(int)", false },
	{ "Box::get", "Box<int>::get()", true },
	{ "name", "name[abi:cxx11]()", true },
	{ "shop::hidden", "shop::(anonymous namespace)::hidden(int)", true },
	{ "f", "f(int) [clone .isra.0]", true },
	{ "f(int) [clone .part.0]", "f(int) [clone .isra.0]", false },
	{ "Cart::~Cart", "shop::Cart::~Cart()", true },
	{ "Cart::Cart", "shop::Cart::~Cart()", false },
	{ "operator ()", "A::operator()(int)", true },
	{ "operator<", "A::operator<<(int)", false },
	{ "operator new", "operator new[](unsigned long)", false },
	{ "A::run", "non-virtual thunk to A::run()", false },
	{ "Cart::fmt", DISPLAY, true },
	{ "Display::fmt", DISPLAY, true },
	{ "Debug::fmt", DISPLAY, false },
	{ "crate::cart::total", "shop::cart::total", true },
	{ "crate::total", "shop::cart::total", false },
	{ "largest::<u8>", "shop::largest::<u8>", true },
};

static void test_matching(void)
{
	for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++) {
		g_autoptr(qualified_name) typed = qualified_name_parse(pairs[i].typed);
		if (qualified_name_matches(typed, pairs[i].demangled) != pairs[i].matches)
			g_test_fail_printf("%s against %s", pairs[i].typed, pairs[i].demangled);
	}
}

/* Each substitution doubles the text, so this symbol would fill the memory. */
static void test_expansion_is_bounded(void)
{
	g_autoptr(GString) symbol = g_string_new("_Z1f1AIiiE");
	for (const char *id = "0123456789ABCDEFGHIJKLMN"; *id; id++)
		g_string_append_printf(symbol, "S_IS%c_S%c_E", *id, *id);
	g_assert_null(demangle(symbol->str, DEMANGLE_SIGNATURE));

	g_string_truncate(symbol, 20);
	g_autofree char *shorter = demangle(symbol->str, DEMANGLE_SIGNATURE);
	g_assert_cmpstr(shorter, ==, "f(A<int, int>, A<A<int, int>, A<int, int> >)");
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/names/matching", test_matching);
	g_test_add_func("/names/expansion-is-bounded", test_expansion_is_bounded);
	return g_test_run();
}
