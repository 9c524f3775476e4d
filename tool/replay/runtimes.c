#include "tool/replay/runtimes.h"

#include "settings/patterns.h"
#include "tool/capture/formatting.h"
#include "tool/replay/windows_runtimes.h"
#include "tool/symbols/name_syntax.h"
#include "tool/symbols/pe/windows_modules.h"

enum { MAX_FORTRAN_HELPERS = 16 };

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

static bool contains_any(const char *text, const char *const *parts)
{
    while (*parts && !strstr(text, *parts))
        parts++;
    return *parts != NULL;
}

/* A hyphen is followed by a version, or by the hash that Rust and Python's wheels add. */
bool is_runtime_module(const char *path)
{
    static const char *const libraries[] = {"ld",      "libc",      "libm",        "libpthread",  "libdl",
                                            "librt",   "libresolv", "libanl",      "libgcc_s",    "libstdc++",
                                            "libc++",  "libc++abi", "libgomp",     "libomp",      "libstd",
                                            "libgnat", "libgnarl",  "libgfortran", "libquadmath", NULL};
    static const char *const families[] = {"ld-linux", "ld-musl", "libc.musl", "libnss_", NULL};
    const char *file = short_path(path);
    const char *rest = file + strcspn(file, ".-");
    g_autofree char *stem = g_strndup(file, (size_t)(rest - file));
    const char *version_end = *rest == '-' ? rest + 1 + strspn(rest + 1, "0123456789abcdef") : rest;
    return (g_strv_contains(libraries, stem) && *version_end == '.' && strstr(rest, ".so")) ||
           (has_any_prefix(file, families) && strstr(file, ".so")) || strstr(path, "/gconv/") ||
           windows_module_is_runtime(path);
}

/* The headers whose functions are compiled into C and C++ programs. */
static bool is_runtime_header(const char *file)
{
    static const char *const folders[] = {"/include/c++/", "/include/g++-v",  "/libstdc++-v3/", "/libcxx/include/",
                                          "/libcxx/src/",  "/libcxxabi/src/", "/libc++/src/",   NULL};
    return contains_any(file, folders) || pattern_matches("*/usr/include/bits/*", file) ||
           pattern_matches("*/include/*-linux-*/bits/*", file) || g_str_has_suffix(file, "/usr/include/stdlib.h");
}

/* Rust's own builds put the crates that std uses in /rust/deps, and once did in /cargo/registry. */
static bool is_runtime_source(const char *file)
{
    static const char *const roots[] = {"/rustc/", "/rust/deps/", "/usr/src/rustc-", NULL};
    static const char *const folders[] = {"library/core/src/", "library/alloc/src/", "library/std/src/",
                                          "/hashbrown-",       "/vendor/hashbrown/", "/adainclude/",
                                          "/libgfortran/",     "/ada/rts/",          NULL};
    return has_any_prefix(file, roots) || contains_any(file, folders);
}

static bool is_rust_runtime_path(const char *path)
{
    static const char *const crates[] = {"std::", "core::", "alloc::", "hashbrown::", NULL};
    return has_any_prefix(path, crates);
}

/* A crate may implement only its own traits, or others' traits for its own types. So a method is the runtime's if
 * neither its trait nor its type, arguments aside, comes from another crate. */
static bool is_rust_runtime_method(const char *name)
{
    static const char *const modifiers[] = {"&", "*const ", "*mut ", "mut ", "dyn ", NULL};
    struct rust_method method;
    if (!rust_method_parse(name, &method))
        return false;
    const char *type = method.type;
    while (has_any_prefix(type, modifiers))
        type += type[0] == '&' ? 1 : strcspn(type, " ") + 1;
    bool is_built_in = type[strcspn(type, ":<[(")] != ':';
    bool is_runtime =
        (is_built_in || is_rust_runtime_path(type)) && (!method.trait || is_rust_runtime_path(method.trait));
    rust_method_clear(&method);
    return is_runtime;
}

/* Namespaces and prefixes that the languages reserve. */
static bool has_runtime_name(const struct source_frame *frame)
{
    static const char *const prefixes[] = {"std::",  "__gnu_cxx::", "__gnu_debug::", "__pstl::", "__cxxabiv1::",
                                           "__cxa_", "__libc_",     "_gfortran",     "__gnat_",  NULL};
    static const char *const ada_units[] = {"ada.", "system.", "interfaces.", "gnat.", NULL};
    const char *name = frame->function;
    if (name[0] == '<')
        return is_rust_runtime_method(name);
    /* C++ does not reserve `core` or `alloc`. Its names have parameters, which those of Rust do not. */
    g_autofree char *outline = name_without_arguments(name, "<", NULL);
    return has_any_prefix(name, prefixes) || strcmp(name, "_start") == 0 ||
           (frame->alias ? has_any_prefix(name, ada_units) : is_rust_runtime_path(name) && !strchr(outline, '('));
}

/* Without debug information, nothing shows that the user's code was inlined into a library's function. It is likely
 * where that function exists to call the user's: the invoker behind a std::function, a thread or a boxed closure, and
 * an algorithm that was instantiated with a lambda. A specialization of std::hash is the user's outright. */
static bool calls_user_code(const char *name)
{
    static const char *const invokers[] = {
        "_M_invoke", "_M_run", "__thread_proxy", "__call_impl", "do_call", "__rust_begin_short_backtrace", NULL};
    static const char *const lambdas[] = {"{lambda(", "$_", NULL};
    g_autofree char *last = name_last_part(name);
    g_autofree char *outline = name_without_arguments(name, "<([", NULL);
    g_autofree char *in_libstdcxx = g_strconcat("std::", last, NULL);
    g_autofree char *in_libcxx = g_strconcat("std::__1::", last, NULL);
    bool is_algorithm = strcmp(outline, in_libstdcxx) == 0 || strcmp(outline, in_libcxx) == 0;
    bool is_own_hash = strstr(outline, "::hash::operator()") && !strstr(name, "hash<std::");
    bool is_rust_closure = g_str_has_prefix(name, "core::ops::function::") || strstr(name, " as core::ops::function::");
    return is_own_hash || is_rust_closure || g_strv_contains(invokers, last) ||
           g_str_has_suffix(outline, "::__function::__func::operator()") ||
           (is_algorithm && contains_any(name, lambdas));
}

bool is_runtime_frame(struct frame_cursor cursor)
{
    struct location *location = cursor.node->location;
    if (is_runtime_module(location_module(location)))
        return true;
    uint32_t count;
    const struct source_frame *frame = location_frames(location, &count) + cursor.inline_level;
    if (location_is_on_windows(location) && windows_frame_is_runtime(frame))
        return true;
    if (is_runtime_source(frame->file) && frame->line)
        return true;
    /* A header's line in a function of the user's is an inlined call that the debug information does not describe. */
    bool is_inlined = cursor.inline_level + 1 < count;
    if (is_runtime_header(frame->file) && frame->line)
        return is_inlined || frame->function[0] == '_' || has_runtime_name(frame);
    /* Line 0 is code that the compiler merged from several places, and its file means nothing. */
    return !frame->line && has_runtime_name(frame) && (frame->file[0] || !calls_user_code(frame->function));
}

bool is_start_up_frame(struct frame_cursor cursor)
{
    static const char *const names[] = {"_start", "start_thread", "clone", "clone3", "__clone", "__clone3", NULL};
    const char *name = location_frames(cursor.node->location, NULL)[cursor.inline_level].function;
    /* Whatever its name, a stack can end in Windows' kernel DLLs only where it began. */
    if (location_is_on_windows(cursor.node->location))
        return (windows_function_starts_up(name) && is_runtime_frame(cursor)) ||
               (!cursor.node->caller && windows_module_is_kernel(location_module(cursor.node->location)));
    return (g_str_has_prefix(name, "__libc_start_") || g_strv_contains(names, name)) && is_runtime_frame(cursor);
}

bool is_fortran_helper(const struct stack_node *stack, const char *callee)
{
    const struct stack_node *node = stack;
    for (int i = 0; i < MAX_FORTRAN_HELPERS && node && node->location->binary == stack->location->binary; i++) {
        const struct source_frame *frame = location_frames(node->location, NULL);
        if (g_str_has_prefix(frame->function, "_gfortran"))
            return true;
        /* A procedure of the user's, which the library calls to read or write a derived type, has an alias. */
        if (frame->line || frame->alias)
            return false;
        /* A tail call may have removed the library's entry point, but only the library uses its own allocator. */
        if (g_str_has_prefix(callee, "_gfortrani_x"))
            return true;
        node = node->caller;
    }
    return false;
}
