/* Matching, shortening and demangling the names of functions. */
#include "tests/unit/unit.h"

#include "settings/patterns.h"
#include "tool/symbols/demangle.h"
#include "tool/symbols/function_pattern.h"
#include "tool/symbols/name_syntax.h"
#include "tool/symbols/short_names.h"

/* `matching` and `others` are patterns, separated by |. */
static void check(const char *name, const char *alias, const char *matching, const char *others)
{
    struct source_frame frame = {.function = intern(name), .alias = alias};
    for (int is_wanted = 0; is_wanted <= 1; is_wanted++) {
        g_auto(GStrv) patterns = g_strsplit(is_wanted ? matching : others, "|", -1);
        for (char **pattern = patterns; *pattern; pattern++)
            if (function_matches(*pattern, &frame) != is_wanted)
                fail_msg("%s %s %s", *pattern, is_wanted ? "does not match" : "matches", name);
    }
}

TEST(cpp_names_match_as_they_are_typed)
{
    check("label[abi:cxx11](int)", NULL,
          "label|label(int)|std::string label(int)|label[abi:cxx11]|::label|_Z5labelB5cxx11i|la?el|x, label",
          "abel|labe|label()|label(long)|int|cxx11|x::label");
    check("app::(anonymous namespace)::Box<int, std::allocator<int> >::put<long>(char const*, unsigned long) const",
          NULL,
          "put|put<long>|Box::put|Box<int>::put|app::Box::put|Box<int,std::allocator<int>>::put<long>|Box::*|pu*|"
          "put(const char *, size_t)|void *Box::put(const char*, unsigned long) const|(anonymous namespace)::Box::put",
          "Box|app::put|::put|put<int>|Box<long>::put|allocator|put(char)|ox::put|const|*(int)|load *");
    check("parse(std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> > const&)", NULL,
          "parse(const std::string &)|parse(string const&)|parse(*", "parse(std::string)|string|basic_string");
    check("std::__1::vector<int, std::__1::allocator<int> >::push_back[abi:v160006](int&&)", NULL,
          "std::vector::push_back|std::vector<int>::push_back|push_back(int&&)", "std::push_back");
    check("ns::run(int)::{lambda(int)#2}::operator()(int) const", NULL,
          "ns::run|run|run::{lambda#2}::operator()|operator()|run::{lambda*", "run::{lambda#1}::operator()|ns");
    check("Check<(1)<(2)>::run(int)", NULL, "Check::run|run", "Check");
    check("Text::operator std::string() const", NULL, "operator std::string|Text::operator std::string()", "string");
    check("solve._omp_fn.0", NULL, "solve", "0|_omp_fn");
    check("obtain or xmalloc", NULL, "obtain|xmalloc|obtain or xmalloc", "or|malloc");
    check("stbi__load", NULL, "stbi__load|stbi__load()|int stbi__load(int)|stbi__load.part.0",
          "load|STBI__LOAD|*(int)");
}

TEST(an_escaped_wildcard_stands_for_itself)
{
    check("V::operator*(V const&) const", NULL,
          "operator\\*|V::operator\\*|V operator\\*(const V &)|x,operator\\*,y|operator*|*::operator\\*",
          "operator\\*=|operator->\\*|operator\\?");
    check("V::operator*=(int)", NULL, "operator\\*=|operator\\**", "operator\\*");
    check("V::operator+=(int)", NULL, "operator*|operator*=", "operator\\*|operator\\*=|operator\\**");
    check("operator->*(V, int)", NULL, "operator->\\*|operator->\\*,x", "operator\\*|operator->");
    check("V::operator->()", NULL, "operator->*", "operator->\\*");
    assert_true(pattern_matches("why\\?", "why?"));
    assert_false(pattern_matches("why\\?", "whys"));
    assert_true(pattern_matches("a\\xff\\", "a\\xff\\"));
}

TEST(operators_do_not_swallow_the_rest_of_a_list)
{
    const char *list = "operator<,operator(),foo,Box<a, b>::operator->,operator>>,operator,,bar";
    static const char *const named[] = {
        "A::operator<(A const&) const", "A::operator()(int)", "foo", "Box<a, b>::operator->()",
        "operator>>(In&, int)",         "A::operator,(int)",  "bar", "operator< <int>(B<int>, B<int>)"};
    static const char *const others[] = {"A::operator<<(int)", "A::operator<=(A)", "A::operator>(A)",
                                         "A::operator[](int)"};
    char stored[PATTERNS_SIZE];
    assert_true(patterns_parse(text_of(list), stored, &(struct error){0}));
    assert_string_equal(stored, list);
    for (size_t i = 0; i < G_N_ELEMENTS(named); i++)
        check(named[i], NULL, list, "");
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        check(others[i], NULL, "", list);
    check("foo", NULL, "operator,foo|cooperator<a, b>,foo", "cooperator<a,foo");
}

TEST(rust_names_match_as_they_are_typed)
{
    check("app::index::build", NULL, "build|index::build|app::index::build::h0123456789abcdef|build::<u8>|build()",
          "app::build|index|Build");
    check("<app::Table<K> as core::fmt::Display>::fmt", NULL,
          "fmt|Table::fmt|app::Table<K>::fmt|Display::fmt|<Table as Display>::fmt", "Table|Debug::fmt|core::fmt");
    check("<app::Table>::insert::<u8>", NULL, "insert|Table::insert|app[1a2b3c4d5e6f7a8b]::Table::insert::<u8>",
          "insert::<u16>");
    check("app::io::<impl core::ops::Add for app::Point>::add", NULL, "Point::add|Add::add", "Point");
}

TEST(ada_and_fortran_names_ignore_case_and_keep_their_symbols)
{
    check("main.grid.build#2", "main__grid__build__2", "Grid.Build|build|build#2|main__grid__*",
          "grid|build#3|main.build");
    check("grid::build", "__grid_MOD_build", "BUILD|Grid::build|__grid_MOD_build|*_MOD_*", "grid");
    assert_string_equal(demangle_ada("main__grid__Oadd.389"), "main.grid.\"+\"");
    assert_string_equal(demangle_ada("_ada_main"), "main");
    assert_string_equal(demangle_fortran("__grid_MOD_build.constprop.0"), "grid::build");
    assert_string_equal(demangle_fortran("dgemm_"), "dgemm");
}

static void check_fit(const struct short_names *set, const char *name, long limit, const char *expected)
{
    g_autofree char *shown = short_names_fit(set, name, limit);
    assert_string_equal(shown, expected);
}

TEST(a_shortened_name_keeps_the_function)
{
    const char *name = "outer::Map<std::pair<int, long>, Hash>::operator<(std::pair<int, long> const&) const";
    check_fit(NULL, name, 60, "Map<pair<...>, Hash>::operator<(pair<...> const&) const");
    check_fit(NULL, name, 40, "Map<...>::operator<(...) const");
    check_fit(NULL, name, 20, "Map::operator<");
    check_fit(NULL,
              "label[abi:cxx11](std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >&)", 30,
              "label(std::string&)");
    check_fit(NULL, "~app::Pool::run(int)::{lambda(int)#2}::operator()(int) const", 35,
              "~run::{lambda(...)#2}::operator()");
    check_fit(NULL, "<alloc::vec::Vec<app::Node> as core::ops::drop::Drop>::drop", 30, "<Vec<Node> as Drop>::drop");
    check_fit(NULL, "a_plain_c_function_name", 10, "a_plain...");
}

TEST(shortened_names_keep_what_differs)
{
    static const char *const names[][2] = {
        {"std::map<std::string, std::vector<int>>", "map<..., vector<int>>"},
        {"std::map<std::string, std::vector<double>>", "map<..., vector<double>>"},
        {"app::Store::put(std::string const&, unsigned long)", "put(..., unsigned long)"},
        {"app::Store::put(std::string const&, app::Record const&)", "put(..., Record const&)"},
        {"app::Store::get(old::Key const&)", "get(old::Key const&)"},
        {"app::Store::get(next::Key const&)", "get(next::Key const&)"},
        {"client::Session::close(app::Reason const&)", "client::Session::close"},
        {"server::Session::close(app::Reason const&)", "server::Session::close"},
    };
    struct short_names *set = short_names_new();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        short_names_add(set, names[i][0]);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        check_fit(set, names[i][0], 22, names[i][1]);
    short_names_free(set);
}

TEST(symbols_of_any_length_are_demangled)
{
    g_autofree char *many = g_strnfill(200000, 'i');
    g_autofree char *wide = g_strdup_printf("_Z4growIJ%.900sEEv%.900s", many, many);
    assert_true(g_str_has_prefix(demangle_symbol(wide), "grow<int, int, "));
    assert_true(g_str_has_suffix(demangle_symbol(wide), ", int)"));
    g_autofree char *deep = g_strdup_printf("_Z4grow%si", (char *)memset(many, 'P', 200000));
    assert_string_equal(demangle_symbol(deep), "grow");
}

TEST(unbalanced_names_and_patterns_are_only_text)
{
    static const char *const pieces[] = {"<",     ">", "(",      ")",      "::",   "operator", " ", ",",    "a",
                                         "[abi:", "]", "const ", "<impl ", " as ", "{lambda",  "-", "\xc3", "basic_"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 3000; i++) {
        g_autoptr(GString) text = g_string_new("");
        for (uint32_t left = 1 + random_below(random, 9); left > 0; left--)
            g_string_append(text, pieces[random_below(random, G_N_ELEMENTS(pieces))]);
        struct source_frame frame = {.function = intern(text->str)};
        assert_true(function_matches(text->str, &frame));
        assert_false(function_matches("z", &frame));
        g_autofree char *shown = name_shorten(text->str, 8);
        assert_true(strlen(shown) <= text->len);
        g_autofree char *last = name_last_part(text->str);
        assert_in_range(strlen(last), 0, text->len);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cpp_names_match_as_they_are_typed),
        cmocka_unit_test(an_escaped_wildcard_stands_for_itself),
        cmocka_unit_test(operators_do_not_swallow_the_rest_of_a_list),
        cmocka_unit_test(rust_names_match_as_they_are_typed),
        cmocka_unit_test(ada_and_fortran_names_ignore_case_and_keep_their_symbols),
        cmocka_unit_test(a_shortened_name_keeps_the_function),
        cmocka_unit_test(shortened_names_keep_what_differs),
        cmocka_unit_test(symbols_of_any_length_are_demangled),
        cmocka_unit_test(unbalanced_names_and_patterns_are_only_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
