#include "tool/symbols/demangle.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "tool/symbols/intern.h"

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
    char *demangled = cplus_demangle(bare, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
    const char *name = intern(demangled ? demangled : bare);
    free(demangled);
    return name;
}
