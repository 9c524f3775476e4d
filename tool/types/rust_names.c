#include "tool/types/rust_names.h"

#include <stdbool.h>
#include <string.h>

static bool is_well_known(const char *path)
{
    static const char *const names[] = {"Arc",    "BTreeMap", "BTreeSet", "BinaryHeap", "Box",        "CString",
                                        "Cell",   "Cow",      "HashMap",  "HashSet",    "LinkedList", "Mutex",
                                        "Option", "OsString", "PathBuf",  "Rc",         "RefCell",    "Result",
                                        "RwLock", "String",   "Vec",      "VecDeque",   NULL};
    return (g_str_has_prefix(path, "alloc::") || g_str_has_prefix(path, "core::") || g_str_has_prefix(path, "std::")) &&
           g_strv_contains(names, strrchr(path, ':') + 1);
}

static bool is_default_argument(const char *path)
{
    return strcmp(path, "alloc::alloc::Global") == 0 ||
           (g_str_has_prefix(path, "std::") && g_str_has_suffix(path, "::RandomState"));
}

char *rust_name_shorten(const char *name)
{
    GString *out = g_string_new("");
    while (*name) {
        size_t length = MAX(strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_:"), 1);
        g_autofree char *path = g_strndup(name, length);
        if (is_default_argument(path) && g_str_has_suffix(out->str, ", "))
            g_string_truncate(out, out->len - strlen(", "));
        else
            g_string_append(out, is_well_known(path) ? strrchr(path, ':') + 1 : path);
        name += length;
    }
    return g_string_free(out, FALSE);
}

char **rust_name_arguments(const char *name)
{
    GPtrArray *arguments = g_ptr_array_new();
    const char *start = name[0] == '(' ? name : strchr(name, '<');
    int depth = 0;
    for (const char *at = start; at && *at; at++) {
        bool is_arrow = *at == '>' && at[-1] == '-';
        depth += (strchr("<([", *at) != NULL) - (strchr(">)]", *at) && !is_arrow);
        if (depth == 0 || (depth == 1 && *at == ',')) {
            g_ptr_array_add(arguments, g_strstrip(g_strndup(start + 1, (size_t)(at - start - 1))));
            start = at;
        }
        if (depth == 0)
            break;
    }
    g_ptr_array_add(arguments, NULL);
    return (char **)g_ptr_array_free(arguments, FALSE);
}
