#include "tool/types/rust.h"

#include <string.h>

#include "tool/symbols/intern.h"
#include "tool/types/rust_merging.h"
#include "tool/types/rust_names.h"

/* The part of the standard library that a function belongs to. Its file tells, since names change between releases. */
enum module {
    MODULE_OTHER,
    MODULE_ALLOCATOR,
    MODULE_RAW_VEC,
    MODULE_VEC,
    MODULE_VEC_DEQUE,
    MODULE_SLICE, /* helpers between a Vec and its user */
    MODULE_STRING,
    MODULE_BOX,
    MODULE_RC,
    MODULE_ARC,
    MODULE_HASH_TABLE,
    MODULE_CORE,
};

/* Visits a stack's functions, inlined or not, from the innermost outwards. */
struct cursor {
    struct stack_reader *reader;
    unsigned depth;
    struct call_site *site; /* NULL past the end */
    guint scope;
    enum module module;
    bool has_passed_raw_vec; /* in a function without debug information */
};

static enum module module_of(Dwarf_Die *function)
{
    static const struct {
        const char *part;
        enum module module;
    } files[] = {
        {"/alloc/src/alloc.rs", MODULE_ALLOCATOR},
        {"/std/src/alloc.rs", MODULE_ALLOCATOR},
        {"/std/src/sys/", MODULE_ALLOCATOR},
        {"/core/src/alloc/", MODULE_ALLOCATOR},
        {"/alloc/src/raw_vec", MODULE_RAW_VEC},
        {"/alloc/src/vec/mod.rs", MODULE_VEC},
        {"/alloc/src/collections/vec_deque/mod.rs", MODULE_VEC_DEQUE},
        {"/alloc/src/vec/", MODULE_SLICE},
        {"/alloc/src/slice.rs", MODULE_SLICE},
        {"/alloc/src/string.rs", MODULE_STRING},
        {"/alloc/src/str.rs", MODULE_STRING},
        {"/alloc/src/boxed.rs", MODULE_BOX},
        {"/alloc/src/rc.rs", MODULE_RC},
        {"/alloc/src/sync.rs", MODULE_ARC},
        {"/core/src/", MODULE_CORE},
    };
    const char *file = dwarf_decl_file(function);
    const char *library = file ? g_strrstr(file, "library/") : NULL;
    for (size_t i = 0; library && i < G_N_ELEMENTS(files); i++)
        if (g_str_has_prefix(library + strlen("library"), files[i].part))
            return files[i].module;
    const char *crate = file ? strstr(file, "/hashbrown") : NULL;
    if (crate && (strstr(crate, "/src/raw") || strstr(crate, "/src/alloc.rs")))
        return MODULE_HASH_TABLE;
    return file && strstr(file, "/allocator-api2") && strstr(file, "/alloc/") ? MODULE_ALLOCATOR : MODULE_OTHER;
}

static Dwarf_Die *function_at(const struct cursor *cursor)
{
    return &g_array_index(cursor->site->scopes, Dwarf_Die, cursor->scope);
}

static bool is_allocator_shim(const char *symbol)
{
    return (strstr(symbol, "__rdl_") || strstr(symbol, "__rg_") || strstr(symbol, "__rust_")) &&
           strstr(symbol, "alloc") && !strstr(symbol, "backtrace");
}

bool rust_is_plumbing(const struct call_site *site)
{
    return is_allocator_shim(site->symbol) || (site->scopes->len == 0 && strstr(site->symbol, "5alloc7raw_vec"));
}

static void advance(struct cursor *cursor)
{
    while (!cursor->site || !scopes_function(cursor->site->scopes, cursor->scope, &cursor->scope)) {
        cursor->site = cursor->depth < MAX_INFERENCE_DEPTH ? stack_site_at(cursor->reader, cursor->depth++) : NULL;
        if (cursor->site && rust_is_plumbing(cursor->site)) {
            cursor->has_passed_raw_vec |= !is_allocator_shim(cursor->site->symbol);
            cursor->site = NULL;
            continue;
        }
        if (!cursor->site || !cursor->site->is_rust) {
            cursor->site = NULL;
            cursor->module = MODULE_OTHER;
            return;
        }
        cursor->scope = cursor->site->scopes->len;
    }
    cursor->module = module_of(function_at(cursor));
}

/* Also accepts the methods of the program's own GlobalAlloc. */
static bool is_in_allocator(const struct cursor *cursor)
{
    static const char *const methods[] = {"alloc", "alloc_zeroed", "realloc", NULL};
    const char *name = cursor->site ? die_name(function_at(cursor)) : "";
    g_autofree char *bare = g_strndup(name, strcspn(name, "<"));
    return cursor->module == MODULE_ALLOCATOR || is_allocator_shim(name) || g_strv_contains(methods, bare);
}

static uint64_t size_of_first_argument(const struct cursor *cursor)
{
    Dwarf_Die function = die_origin(function_at(cursor));
    for (int depth = 0; depth < 2; depth++, die_follow(&function, DW_AT_specification, &function)) {
        EACH_CHILD (die, &function) {
            if (dwarf_tag(&die) != DW_TAG_template_type_parameter)
                continue;
            struct type *type = type_of(cursor->site->program->catalog, &die);
            return type ? type->size : 0;
        }
    }
    return 0;
}

/* Replaces `argument` if the function has at least `least` generic arguments. */
static void read_argument(const struct cursor *cursor, guint least, struct rust_argument *argument)
{
    g_auto(GStrv) names = rust_name_arguments(die_name(function_at(cursor)));
    if (g_strv_length(names) >= least)
        *argument = (struct rust_argument){intern(names[0]), size_of_first_argument(cursor), "", cursor->depth - 1,
                                           cursor->scope > 0};
}

static struct inferred_type describe(const char *name, const char *evidence, enum shape shape, uint64_t size)
{
    g_autofree char *shortened = rust_name_shorten(name);
    if (shape == SHAPE_ARRAY && (size == 0 || strcmp(name, "u8") == 0))
        shape = SHAPE_UNCOUNTED;
    if (shape == SHAPE_SINGLE && size == 0)
        shape = SHAPE_HEADER;
    return (struct inferred_type){intern(shortened), intern(evidence), shape, MAX(size, 1), 0, 0};
}

/* The compiler folds the instances of a function that have the same code, so an outer frame overrides an inner one. */
static struct inferred_type infer_vector(struct cursor *cursor, struct rust_argument *element)
{
    /* A function with one argument is generic only over the allocator. */
    for (; cursor->module == MODULE_RAW_VEC; advance(cursor))
        read_argument(cursor, 2, element);
    enum module owner = cursor->module;
    if (owner == MODULE_VEC || owner == MODULE_VEC_DEQUE)
        read_argument(cursor, 1, element);
    if (!element->name)
        return (struct inferred_type){0};
    bool is_bytes = strcmp(element->name, "u8") == 0;
    while (is_bytes && (cursor->module == MODULE_VEC || cursor->module == MODULE_SLICE))
        advance(cursor);
    if (is_bytes && cursor->module == MODULE_STRING) {
        element->name = NULL;
        return describe("str", "String", SHAPE_HEADER, 0);
    }
    element->holder = owner == MODULE_VEC_DEQUE ? "VecDeque<" : "Vec<";
    const char *container = owner == MODULE_VEC_DEQUE ? "VecDeque" : owner == MODULE_BOX ? "Box" : "Vec";
    return describe(element->name, container, SHAPE_ARRAY, element->size);
}

/* Names [T] and [T; N] as arrays of T. */
static struct inferred_type describe_value(const char *name, const char *evidence, uint64_t size)
{
    if (name[0] != '[' || !g_str_has_suffix(name, "]"))
        return describe(name, evidence, SHAPE_SINGLE, size);
    g_autofree char *element = g_strndup(name + 1, strlen(name) - 2);
    char *semicolon = strrchr(element, ';');
    char *end = NULL;
    uint64_t length = semicolon ? g_ascii_strtoull(semicolon + 1, &end, 10) : 0;
    if (!length || *end)
        return describe(element, evidence, SHAPE_ARRAY, 0);
    *semicolon = '\0';
    return describe(element, evidence, SHAPE_ARRAY, size / length);
}

#define RC_EVIDENCE "Rc, with its counts in the same block"
#define ARC_EVIDENCE "Arc, with its counts in the same block"

static struct inferred_type describe_box(struct rust_argument *value)
{
    g_auto(GStrv) inner = rust_name_arguments(value->name);
    bool is_rc =
        g_str_has_prefix(value->name, "alloc::rc::RcBox<") || g_str_has_prefix(value->name, "alloc::rc::RcInner<");
    /* The standard library's own blocks are held as, say, NonNull<alloc::rc::RcInner<T>>. */
    bool is_internal = is_rc || g_str_has_prefix(value->name, "alloc::sync::ArcInner<") ||
                       (g_str_has_prefix(value->name, "alloc::collections::") && strstr(value->name, "Node<"));
    g_autofree char *holder = g_strdup_printf("NonNull<%.*s<", (int)strcspn(value->name, "<"), value->name);
    value->holder = is_internal ? intern(holder) : "alloc::boxed::Box<";
    if (inner[0] && (is_rc || g_str_has_prefix(value->name, "alloc::sync::ArcInner<")))
        return describe(inner[0], is_rc ? RC_EVIDENCE : ARC_EVIDENCE, SHAPE_SINGLE, value->size);
    g_autofree char *node = NULL;
    if (inner[0] && g_str_has_prefix(value->name, "alloc::collections::linked_list::Node<"))
        node = g_strdup_printf("LinkedList<%s> node", inner[0]);
    if (inner[0] && inner[1] && g_str_has_prefix(value->name, "alloc::collections::btree::node::"))
        node = g_str_has_suffix(inner[1], "::SetValZST") ? g_strdup_printf("BTreeSet<%s> node", inner[0])
                                                         : g_strdup_printf("BTreeMap<%s, %s> node", inner[0], inner[1]);
    return describe_value(node ? node : value->name, "Box", value->size);
}

static struct inferred_type infer_box(struct cursor *cursor, struct rust_argument *value)
{
    for (; cursor->site && cursor->module == MODULE_BOX; advance(cursor)) {
        read_argument(cursor, 1, value);
        if (value->name)
            return describe_box(value);
    }
    return (struct inferred_type){0};
}

/* An Rc<str> is allocated as an Rc<[u8]>, so only the result of a function further out tells them apart. */
static bool returns_counted_str(struct cursor *cursor)
{
    for (enum module module = cursor->module; cursor->site && cursor->module == module; advance(cursor)) {
        struct type *result = type_of(cursor->site->program->catalog, function_at(cursor));
        const char *arguments = result ? strchr(die_name(&result->die), '<') : NULL;
        if (arguments && (g_str_has_prefix(arguments, "<str,") || g_str_has_prefix(arguments, "<str>")))
            return true;
    }
    return false;
}

/* Rc and Arc call the allocator themselves for a value that is not yet initialised, or whose size is not static. */
static struct inferred_type infer_counted(struct cursor *cursor)
{
    struct rust_argument value = {0};
    for (enum module module = cursor->module; cursor->site && cursor->module == module; advance(cursor)) {
        if (strstr(die_name(function_at(cursor)), "allocate_for_layout<") && die_name(function_at(cursor))[0] != '{')
            read_argument(cursor, 1, &value);
        if (!value.name)
            continue;
        bool is_str = strcmp(value.name, "[u8]") == 0 && returns_counted_str(cursor);
        return describe_value(is_str ? "str" : value.name, module == MODULE_RC ? RC_EVIDENCE : ARC_EVIDENCE, 0);
    }
    return (struct inferred_type){0};
}

static struct inferred_type infer_hash_table(struct cursor *cursor, struct rust_argument *entry)
{
    for (; cursor->site && cursor->module == MODULE_HASH_TABLE; advance(cursor))
        read_argument(cursor, 2, entry);
    if (!entry->name)
        return (struct inferred_type){0};
    entry->holder = "RawTable<";
    g_auto(GStrv) pair = rust_name_arguments(entry->name[0] == '(' ? entry->name : "");
    g_autofree char *name = g_strv_length(pair) != 2     ? g_strdup_printf("HashTable<%s>", entry->name)
                            : strcmp(pair[1], "()") == 0 ? g_strdup_printf("HashSet<%s> table", pair[0])
                                                         : g_strdup_printf("HashMap<%s, %s> table", pair[0], pair[1]);
    return describe(name, "hashbrown", SHAPE_HEADER, entry->size);
}

struct inferred_type rust_infer_type(struct stack_reader *reader)
{
    struct cursor cursor = {.reader = reader};
    do
        advance(&cursor);
    while (is_in_allocator(&cursor));
    struct rust_argument argument = {0};
    struct inferred_type inferred = {0};
    if (cursor.module == MODULE_RAW_VEC || cursor.has_passed_raw_vec)
        inferred = infer_vector(&cursor, &argument);
    else if (cursor.module == MODULE_BOX)
        inferred = infer_box(&cursor, &argument);
    else if (cursor.module == MODULE_RC || cursor.module == MODULE_ARC)
        inferred = infer_counted(&cursor);
    else if (cursor.module == MODULE_HASH_TABLE)
        inferred = infer_hash_table(&cursor, &argument);
    if (argument.name && rust_may_be_folded(reader, &argument))
        return (struct inferred_type){0};
    return inferred;
}
