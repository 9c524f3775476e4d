/* Takes demangled C++ and Rust names apart. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* For each byte of the name, the index after the token that starts there. A token is a pair of brackets with its
 * contents, the name of an operator such as `operator<`, or else one byte. Free it with g_free. */
size_t *name_token_ends(const char *name);

/* Whether the bracket at `at` opens a list of arguments. Those of `(anonymous namespace)` and `<T as Trait>` do not. */
bool name_has_arguments_at(const char *name, size_t at);

/* The name with `replacement` for the contents of its outermost brackets of the kinds in `openers`, such as "<(".
 * With a NULL replacement the brackets go too. Brackets that are not an argument list are kept. */
char *name_without_arguments(const char *name, const char *openers, const char *replacement);

/* The last part of a qualified name, without arguments: `put` for `Box<int>::put<long>(long) const`. */
char *name_last_part(const char *name);

struct rewrite_rule {
    const char *from, *to; /* a regular expression, and its replacement */
    GRegex *compiled;      /* at the first use */
};

/* Applies each rule in turn, until it no longer matches. */
char *name_rewrite(const char *text, struct rewrite_rule *rules, size_t count);

/* Rewrites the types in the text as the demangler spells them: `const long int*` becomes `long const*`. */
char *name_respell_types(const char *text);

/* The parts of a Rust method's name, such as `<Type as Trait>::method` or `module::<impl Trait for Type>::method`. */
struct rust_method {
    char *type;
    char *trait;      /* NULL if it is not a trait's method */
    const char *rest; /* `::method`, in the name itself */
};
bool rust_method_parse(const char *name, struct rust_method *method);
void rust_method_clear(struct rust_method *method);
