#include <string.h>

#include "base/error.h"
#include "tests/unit/spec_parts.h"

struct example {
	const char *text;
	const char *expected;
};

static void check_parts(const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		g_autoptr(GError) error = NULL;
		g_autoptr(probe_spec) spec = probe_spec_parse(examples[i].text, &error);
		g_assert_no_error(error);
		g_autofree char *parts = spec_parts(spec);
		g_assert_cmpstr(parts, ==, examples[i].expected);
		spec_round_trips(examples[i].text);
	}
}

static void test_points(void)
{
	static const struct example examples[] = {
		{ " vfs_read ", "function=«vfs_read»" },
		{ "g-1:e=f%return", "group=«g-1» event=«e» function=«f» return" },
		{ "f+010", "function=«f» offset=8" },
		{ "f+0", "function=«f» offset=0" },
		{ "f:0", "function=«f» line=0" },
		{ "f@fs/a.c:0x10", "function=«f» file=«fs/a.c» line=16" },
		{ "f:3@a.c", "function=«f» file=«a.c» line=3" },
		{ "f@c++/a.cc+4", "function=«f» file=«c++/a.cc» offset=4" },
		{ "f@c++11/a.cc+4", "function=«f» file=«c++11/a.cc» offset=4" },
		{ "f@a.y+4", "function=«f» file=«a.y» offset=4" },
		{ "p-1.2+3/c++98/a.cc:7", "file=«p-1.2+3/c++98/a.cc» line=7" },
		{ "/usr/include/c++/12/tuple:7", "file=«/usr/include/c++/12/tuple» line=7" },
		{ "fs/a.c:12", "file=«fs/a.c» line=12" },
		{ "\"my dir/a.c\":12", "file=«my dir/a.c» line=12" },
		{ "@Makefile:2", "file=«Makefile» line=2" },
		{ "f.isra.0:3", "function=«f.isra.0» line=3" },
		{ "parse.y:3", "function=«parse.y» line=3 or-file=«parse.y»" },
		{ "f;rq=cpu_rq*", "function=«f» lazy=«rq=cpu_rq*»" },
		{ "a.c;\"rq = x;\"", "file=«a.c» lazy=«rq=x;»" },
		{ "vfs_[rw]*", "function=«vfs_[rw]*» pattern=«vfs_[rw]*»" },
		{ "malloc\\@GLIBC_2.2.5", "function=«malloc@GLIBC_2.2.5»" },
		{ "0xffffffff81000000%return", "address=ffffffff81000000 return" },
		{ "%p:n", "provider=«p» marker=«n»" },
		{ "%n*", "provider=«*» marker=«n*»" },
		{ "sdt_p:n@/bin/a:b", "provider=«p» marker=«n» in=«/bin/a:b»" },
		{ "%sdt_p:n=n@ABCDEF01", "provider=«p» marker=«n» id=«abcdef01»" },
		{ "sdt_init:3", "function=«sdt_init» line=3" },
	};
	check_parts(examples, G_N_ELEMENTS(examples));
}

/* As c++filt, rustfilt and go tool nm print them. */
static void test_names_need_no_quotes(void)
{
	static const char *const names[] = {
		"ns::Class::method",
		"ns::f(int, char const*) const &&",
		"(anonymous namespace)::f(void (*)(int))",
		"std::vector<int, std::allocator<int> >::operator[](unsigned long)",
		"A::operator=(A const&)",
		"A::operator+=",
		"A::operator*",
		"A::operator%(int)",
		"operator<< <char>(std::ostream&, char)",
		"operator new[](unsigned long)",
		"A::operator char const*() const",
		"A::~A()",
		"f[abi:cxx11](int) [clone .cold]",
		"main::{lambda(int)#1}::operator()(int) const",
		"<alloc::vec::Vec<T> as core::ops::Drop>::drop",
		"crate::f::{{closure}}",
		"core::ptr::drop_in_place<fn(u8) -> [u8; 4]>",
		"main.(*T).M",
		"gopkg.in/yaml%2ev2.Marshal",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *text = g_strconcat(names[i], ":2 x", NULL);
		g_autoptr(GError) error = NULL;
		g_autoptr(probe_spec) spec = probe_spec_parse(text, &error);
		g_assert_no_error(error);
		g_assert_cmpstr(spec->point.function, ==, names[i]);
		g_assert_null(spec->point.pattern);
		g_assert_cmpuint(spec->point.line, ==, 2);
		g_assert_cmpuint(spec->argument_count, ==, 1);
		g_autofree char *typed = function_name_quote(names[i]);
		g_assert_cmpstr(typed, ==, names[i]);
	}
}

static void test_arguments(void)
{
	static const struct example examples[] = {
		{ "f n=a->b.c[-1]:u8[4]",
		  "function=«f» | name=«n» variable=«a» arrow=«b» dot=«c» index=-1 type=u,8,0,0,4" },
		{ "f $params\t$vars", "function=«f» | params=«$params» | vars=«$vars»" },
		{ "f%return $retval->x:s",
		  "function=«f» return | retval=«$retval» arrow=«x» type=s,0,0,0,0" },
		{ "f p:string@user", "function=«f» | variable=«p» type=S,0,0,0,0 user" },
		{ "f p@user:string", "function=«f» | variable=«p» type=S,0,0,0,0 user" },
		{ "f ns::x:x16", "function=«f» | variable=«ns::x» type=x,16,0,0,0" },
		{ "f \"main.n\".0", "function=«f» | variable=«main.n» dot=«0»" },
		{ "f +8(%di):b4@2/32", "function=«f» | raw=«+8(%di)» type=b,32,4,2,0" },
		{ "f @jiffies \\-1 $arg2",
		  "function=«f» | raw=«@jiffies» | raw=«\\-1» | raw=«$arg2»" },
	};
	check_parts(examples, G_N_ELEMENTS(examples));
}

/* Each node follows its operands, without the name that the argument starts from. */
static void test_expressions(void)
{
	static const struct example examples[] = {
		{ "*a->b", "arrow=«b» unary=«*»" },
		{ "&a[i]", "name=«i» element unary=«&»" },
		{ "((const struct s **)a)->b", "cast of=«struct s» stars=2 arrow=«b»" },
		{ "(t)a.b", "dot=«b» cast of=«t»" },
		{ "((a) - b)", "name=«b» binary=«-»" },
		{ "((long)-a)", "unary=«-» cast of=«long»" },
		{ "(a - b - c)", "name=«b» binary=«-» name=«c» binary=«-»" },
		{ "(a + b * c)", "name=«b» name=«c» binary=«*» binary=«+»" },
		{ "(a & b == c)", "name=«b» name=«c» binary=«==» binary=«&»" },
		{ "(a << b < c)", "name=«b» binary=«<<» name=«c» binary=«<»" },
		{ "(a || b && c)", "name=«b» name=«c» binary=«&&» binary=«||»" },
		{ "(a ? b : c ? d : e)", "name=«b» name=«c» name=«d» name=«e» choice choice" },
		{ "(a + 0x80000000)", "number=2147483648u binary=«+»" },
		{ "(a + 010UL)", "number=8ul binary=«+»" },
		{ "(a == ' ')", "number=32 binary=«==»" },
		{ "a[:n]:string", "number=0 name=«n» slice type=S,0,0,0,0" },
		{ "a[i ? 1 : 2:n]", "name=«i» number=1 number=2 choice name=«n» slice" },
		{ "a@entry->b", "entry arrow=«b»" },
		{ "a->b@entry", "arrow=«b» entry" },
		{ "container_of(a, struct s, b.c)->d",
		  "container_of=«b.c» of=«struct s» arrow=«d»" },
		{ "this_cpu(a).b", "this_cpu dot=«b»" },
		{ "a->b:ipv6", "arrow=«b» as=«ipv6»" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		g_autofree char *text = g_strconcat("f ", examples[i].text, " z", NULL);
		g_autofree char *parts = g_strconcat("function=«f» | variable=«a» ",
						     examples[i].expected, " | variable=«z»", NULL);
		check_parts(&(struct example){ text, parts }, 1);
	}
}

static void test_ranges(void)
{
	static const struct example examples[] = {
		{ "f", "function=«f» first=0" },
		{ "f@a.c:3+2", "function=«f» file=«a.c» first=3 last=4" },
		{ "a.c", "file=«a.c» first=0" },
		{ "dir/a.c:10-20", "file=«dir/a.c» first=10 last=20" },
		{ "main.work:5", "function=«main.work» first=5 or-file=«main.work»" },
		{ "f:5-4", NULL },
		{ "f:5+0", NULL },
		{ "f:", NULL },
		{ "f x", NULL },
		{ "", NULL },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
		g_autoptr(line_range) range = line_range_parse(examples[i].text, NULL);
		g_autofree char *parts = range ? range_parts(range) : NULL;
		g_assert_cmpstr(parts, ==, examples[i].expected);
	}
}

static void check_refused(const char *text, enum error_kind kind, const char *words)
{
	g_autoptr(GError) error = NULL;
	g_assert_null(probe_spec_parse(text, &error));
	g_assert_error(error, KP_ERROR, (int)kind);
	if (!strstr(error->message, words))
		g_error("%.60s gave: %s", text, error->message);
}

static void test_mistakes_are_named(void)
{
	static const struct example examples[] = {
		{ "", "no function or file" },
		{ "f:3%return", "only one of" },
		{ "f%ret", "The only one is %return" },
		{ "f:3-5", "A range is for -L" },
		{ "f:99999999999", "not a line number" },
		{ "f+x", "not an offset" },
		{ "btrfs:f", "-m MODULE" },
		{ "a.c:0", "from 1 up" },
		{ "0x10+4", "only %return may follow" },
		{ "0x10000000000000000", "neither a function nor an address" },
		{ "1e=f", "not a valid event name" },
		{ "f(int", "a ) is missing" },
		{ "\"f", "closing \" is missing" },
		{ "f $retval", "Write 'f%return $retval'" },
		{ "f +0($retval)", "only in a %return probe" },
		{ "f (a + )", "expected a variable or a number" },
		{ "f (a", "expected ')'" },
		{ "f container_of(p, struct x)", "expected a comma" },
		{ "f a[1", "expected ']'" },
		{ "f a[1:]", "expected a variable or a number" },
		{ "f (a ? b)", "expected ':'" },
		{ "f (a + 1.5)", "a whole number" },
		{ "f (a + 18446744073709551616)", "at most 64 bits" },
		{ "f (a + 'bc')", "one plain character" },
		{ "f a->", "a member's name must follow" },
		{ "f container_of(p, struct x, )", "a member's name" },
		{ "f a[:$retval]", "%return" },
		{ "f a,b", "not commas" },
		{ "f a+b", "Put arithmetic in parentheses" },
		{ "f a:u7", "unknown type u7" },
		{ "f a:u8[65]", "from 1 to 64" },
		{ "f a:b30@3/32", "bad bitfield" },
		{ "f n=a n=b", "two arguments are named 'n'" },
		{ "f common_pid=a", "for itself" },
		{ "f $params:u8", "takes no name" },
		{ "f %di:u", "no size" },
		{ "f $parms", "$params" },
		{ "%p:n%return", "bad SDT marker" },
		{ "f \033[2J", "\\x1b[2J" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(examples); i++)
		check_refused(examples[i].text, ERROR_USAGE, examples[i].expected);
}

static void check_limit(const char *start, const char *piece, unsigned most, const char *words)
{
	g_autoptr(GString) text = g_string_new(start);
	for (unsigned i = 0; i < most; i++)
		g_string_append(text, piece);
	g_assert_true(spec_round_trips(text->str));
	check_refused(g_string_append(text, piece)->str, ERROR_LIMIT, words);
}

static void test_limits(void)
{
	check_limit("", "f", 16384, "16384 bytes");
	check_limit("f", " a", 128, "128 arguments");
	check_limit("f a", "->b", 64, "64 members");
	g_autofree char *brackets = g_strnfill(257, '(');
	check_refused(brackets, ERROR_LIMIT, "256 brackets");
}

static char *nest(const char *before, const char *after, unsigned times)
{
	GString *text = g_string_new("a");
	for (unsigned i = 0; i < times; i++)
		g_string_append(g_string_prepend(text, before), after);
	return g_string_free(g_string_append(g_string_prepend(text, "f ("), ")"), FALSE);
}

static void test_depth_of_expressions(void)
{
	static const char *const ways[][2] = {
		{ "*", "" },	{ "(int)", "" },  { "", "+a" },
		{ "a?a:", "" }, { "a?", ":a" },	  { "a[", "]" },
		{ "a[:", "]" }, { "", "@entry" }, { "this_cpu(", ")" },
	};
	for (size_t i = 0; i < G_N_ELEMENTS(ways); i++) {
		g_autofree char *deepest = nest(ways[i][0], ways[i][1], 64);
		g_autofree char *deeper = nest(ways[i][0], ways[i][1], 65);
		g_autofree char *huge = nest(ways[i][0], ways[i][1], 1500);
		g_assert_true(spec_round_trips(deepest));
		check_refused(deeper, ERROR_LIMIT, "at most 64");
		check_refused(huge, ERROR_LIMIT, "");
	}
}

static void test_random_expressions_round_trip(void)
{
	static const char *const shapes[][2] = {
		{ "*", "" },
		{ "&", "" },
		{ "-", "" },
		{ "!", "" },
		{ "(", ")" },
		{ "(t)", "" },
		{ "(struct s *)", "" },
		{ "", "->m" },
		{ "", ".m" },
		{ "", "[1]" },
		{ "b[", "]" },
		{ "b[:", "]" },
		{ "b[", ":2]" },
		{ "", "@entry" },
		{ "(", " - 1)" },
		{ "(b & ", ")" },
		{ "(::b * ", ")" },
		{ "(b ? ", " : 2u)" },
		{ "sizeof(", ")" },
		{ "this_cpu(", ")" },
		{ "container_of(", ", t, m)" },
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned parsed = 0;
	for (int i = 0; i < 5000; i++) {
		g_autoptr(GString) text = g_string_new("a");
		for (int left = g_rand_int_range(random, 1, 6); left; left--) {
			const char *const *shape =
				shapes[g_rand_int_range(random, 0, G_N_ELEMENTS(shapes))];
			g_string_append(g_string_prepend(text, shape[0]), shape[1]);
		}
		parsed += spec_round_trips(g_string_prepend(text, "f ")->str);
	}
	g_assert_cmpuint(parsed, >, 4000);
}

static void test_random_texts_round_trip(void)
{
	static const char *const pieces[] = {
		"f",   "ns::", "a.c",	  "operator", "sdt_", "main.", "0x1f",	"3",  " ",
		" x",  " n=",  ":",	  "@",	      "+",    ";",     "%",	"=",  "*",
		"\\",  "\"",   "(",	  ")",	      "<",    ">",     "[1]",	"->", " const",
		":u8", "-",    "%return", " $vars",   " %di", "@user", "(int)", "/",
	};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	unsigned specs = 0;
	unsigned ranges = 0;
	for (int i = 0; i < 20000; i++) {
		g_autoptr(GString) text = g_string_new(NULL);
		for (int left = g_rand_int_range(random, 1, 8); left; left--)
			g_string_append(text,
					pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
		specs += spec_round_trips(text->str);
		ranges += range_round_trips(text->str);
		name_round_trips(text->str);
	}
	g_assert_cmpuint(specs, >, 2000);
	g_assert_cmpuint(ranges, >, 2000);
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/spec/points", test_points);
	g_test_add_func("/spec/names", test_names_need_no_quotes);
	g_test_add_func("/spec/arguments", test_arguments);
	g_test_add_func("/spec/expressions", test_expressions);
	g_test_add_func("/spec/expression-depth", test_depth_of_expressions);
	g_test_add_func("/spec/expression-round-trip", test_random_expressions_round_trip);
	g_test_add_func("/spec/ranges", test_ranges);
	g_test_add_func("/spec/mistakes", test_mistakes_are_named);
	g_test_add_func("/spec/limits", test_limits);
	g_test_add_func("/spec/round-trip", test_random_texts_round_trip);
	return g_test_run();
}
