#include "tool/symbols/demangle.h"

#include <glib.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "tool/symbols/intern.h"

enum {
    OPTIONS = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP,
    /* libiberty works on the stack, and so refuses a longer C++ symbol unless it is told that there is room. */
    MAX_SHORT_SYMBOL = DEMANGLE_RECURSION_LIMIT / 2,
    STACK_BASE = 4 << 20,
    STACK_PER_LETTER = 1 << 10,
    /* Back references let a name grow exponentially with the length of its symbol. */
    MAX_NAME = 4 << 20,
};

struct long_symbol {
    const char *symbol;
    int options;
    GString *name;
    bool is_done;
    jmp_buf too_long;
};

static void append_piece(const char *piece, size_t length, void *context)
{
    struct long_symbol *job = context;
    if (g_string_append_len(job->name, piece, (gssize)length)->len > MAX_NAME)
        longjmp(job->too_long, 1); /* the demangler holds no memory but its stack */
}

static void *demangle_on_this_stack(void *context)
{
    struct long_symbol *job = context;
    if (setjmp(job->too_long) == 0)
        job->is_done = cplus_demangle_v3_callback(job->symbol, job->options | DMGL_NO_RECURSE_LIMIT, append_piece, job);
    return NULL;
}

static const char *demangle_long(const char *symbol, int options)
{
    g_autoptr(GString) name = g_string_new("");
    struct long_symbol job = {.symbol = symbol, .options = options, .name = name};
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    if (pthread_attr_setstacksize(&attributes, STACK_BASE + STACK_PER_LETTER * strlen(symbol)) == 0 &&
        pthread_create(&thread, &attributes, demangle_on_this_stack, &job) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    return job.is_done ? intern(name->str) : NULL;
}

static const char *demangle_short(const char *symbol, int options)
{
    char *demangled = cplus_demangle(symbol, options);
    const char *name = intern(demangled);
    free(demangled);
    return name;
}

const char *demangle_type(const char *mangled)
{
    return mangled ? demangle_short(mangled, DMGL_GNU_V3 | DMGL_TYPES | OPTIONS) : NULL;
}

const char *demangle_symbol(const char *symbol)
{
    static const char *const suffixes[] = {"@",      ".cold",  ".part.",     ".constprop.", ".isra.",
                                           ".llvm.", ".clone", ".lto_priv.", ".localalias", ".__uniq."};
    g_autofree char *bare = g_strdup(symbol);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        for (char *suffix = bare; *suffix && (suffix = strstr(suffix + 1, suffixes[i]));) {
            /* Rust's older mangling writes :: as two dots. */
            if (suffix[-1] != '.')
                *suffix = '\0';
        }
    }
    const char *name = demangle_short(bare, DMGL_AUTO | OPTIONS);
    if (!name && strlen(bare) > MAX_SHORT_SYMBOL)
        name = demangle_long(bare, OPTIONS);
    /* The parameters may use a mangling that is newer than the demangler, and the name is still of use without them. */
    if (!name && g_str_has_prefix(bare, "_Z"))
        name = demangle_long(bare, OPTIONS & ~DMGL_PARAMS);
    return name ? name : intern(bare);
}

/* Removes the separator and the number that end the symbol, and returns the number. NULL if there is none. */
static const char *take_number(char *symbol, const char *separator)
{
    char *found = g_strrstr(symbol, separator);
    const char *number = found && found > symbol ? found + strlen(separator) : "";
    if (!number[0] || number[strspn(number, "0123456789")])
        return NULL;
    *found = '\0';
    return number;
}

/* gcc numbers the symbols of nested functions: inner.3 */
static char *without_number(const char *symbol)
{
    char *bare = g_strdup(demangle_symbol(symbol));
    take_number(bare, ".");
    return bare;
}

const char *demangle_ada(const char *symbol)
{
    g_autofree char *bare = without_number(symbol);
    const char *overload = take_number(bare, "__");
    char *demangled = ada_demangle(bare, 0);
    /* The demangler gives up on what the compiler generated, such as finalizers, and returns it in angle brackets. */
    g_autoptr(GString) name = g_string_new(demangled[0] == '<' ? bare : demangled);
    free(demangled);
    g_string_replace(name, "__", ".", 0);
    if (overload)
        g_string_append_printf(name, "#%s", overload);
    return intern(name->str);
}

const char *demangle_fortran(const char *symbol)
{
    g_autofree char *bare = without_number(symbol);
    size_t length = strlen(bare);
    const char *separator = g_str_has_prefix(bare, "__") ? strstr(bare + 2, "_MOD_") : NULL;
    if (separator) {
        g_autofree char *name =
            g_strdup_printf("%.*s::%s", (int)(separator - bare - 2), bare + 2, separator + strlen("_MOD_"));
        return intern(name);
    }
    /* A procedure outside any module gets an underscore. */
    if (g_ascii_islower(bare[0]) && bare[length - 1] == '_')
        bare[length - 1] = '\0';
    return intern(bare);
}
