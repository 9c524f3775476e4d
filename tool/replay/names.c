#include "tool/replay/names.h"

#include <inttypes.h>

#include "tool/capture/formatting.h"
#include "tool/capture/names_file.h"
#include "tool/replay/labels.h"
#include "tool/replay/saved_frames.h"
#include "tool/symbols/file_search.h"
#include "tool/symbols/pe/llvm_tool.h"
#include "tool/types/known_types.h"

enum { MAX_PLACES = 1024 };

struct known_binary {
    const char *key; /* the same for every copy of one build */
    struct binary_identity identity;
    GArray *places; /* of struct binary_identity: every path at which this build was recorded */
    struct binary *binary;
    bool was_tried, is_missing, has_saved_types;
    bool has_unsaved; /* `saved` or `types` has something that came from no names file */
    const char *open_error;
    struct pair_map locations;
    struct pair_map saved; /* by offset and is_function: the frames, as a GVariant */
    uint64_t key_hash;
    struct program *program;
    GHashTable *types;
};

struct names {
    GHashTable *binaries; /* by key */
    struct pair_map locations_without_binary;
    struct stack_tree stacks;
    struct label_tables labels;
    struct typing_tables typing;
};

static void free_location(void *location)
{
    g_free(((struct location *)location)->frames);
    g_free(location);
}

static void free_binary(void *pointer)
{
    struct known_binary *known = pointer;
    g_hash_table_unref(known->types);
    g_array_unref(known->places);
    program_free(known->program);
    binary_close(known->binary);
    pair_map_clear(&known->locations, free_location);
    pair_map_clear(&known->saved, (GDestroyNotify)g_variant_unref);
    g_free(known);
}

struct names *names_new(void)
{
    struct names *names = g_new0(struct names, 1);
    names->binaries = g_hash_table_new_full(NULL, NULL, NULL, free_binary);
    label_tables_init(&names->labels);
    return names;
}

void names_free(struct names *names)
{
    g_hash_table_unref(names->binaries);
    label_tables_clear(&names->labels);
    pair_map_clear(&names->locations_without_binary, free_location);
    stack_tree_clear(&names->stacks);
    pair_map_clear(&names->typing.stack_types, g_free);
    pair_map_clear(&names->typing.array_names, NULL);
    g_free(names);
}

static struct known_binary *binary_by_key(struct names *names, const char *key)
{
    struct known_binary *known = g_hash_table_lookup(names->binaries, key);
    if (!known) {
        known = g_new0(struct known_binary, 1);
        known->key = key;
        known->key_hash = checksum(key, strlen(key), 0);
        known->types = known_types_new();
        known->places = g_array_new(FALSE, FALSE, sizeof(struct binary_identity));
        g_hash_table_insert(names->binaries, (void *)key, known);
    }
    return known;
}

static struct known_binary *binary_of(struct names *names, const struct binary_identity *identity)
{
    g_autofree char *by_file = identity->build_id[0]
                                   ? NULL
                                   : g_strdup_printf("%" PRIu64 ":%" PRIu64 ":%s", identity->file_size,
                                                     identity->file_modified_ns, identity->path);
    struct known_binary *known = binary_by_key(names, by_file ? intern(by_file) : identity->build_id);
    if (!known->identity.path) {
        known->identity = *identity;
        g_array_append_vals(known->places, identity, 1);
    }
    return known;
}

static void add_place(struct known_binary *known, const struct binary_identity *identity)
{
    for (guint i = 0; i < known->places->len; i++) {
        const struct binary_identity *place = &g_array_index(known->places, struct binary_identity, i);
        if (place->path == identity->path && place->copy_path == identity->copy_path)
            return;
    }
    if (known->places->len < MAX_PLACES)
        g_array_append_vals(known->places, identity, 1);
}

void names_load_saved(struct names *names, const struct capture *capture)
{
    EACH_POINTER (struct process, process, capture->processes) {
        for (guint i = 0; i < process->modules->len; i++) {
            const struct binary_identity *identity =
                &g_array_index(process->modules, struct recorded_module, i).identity;
            add_place(binary_of(names, identity), identity);
        }
    }
    for (size_t i = 0; capture->saved_symbols && i < g_variant_n_children(capture->saved_symbols); i++) {
        g_autoptr(GVariant) binary = g_variant_get_child_value(capture->saved_symbols, i);
        g_autoptr(GVariant) types = g_variant_get_child_value(binary, 2);
        GVariantIter *addresses;
        const char *key;
        g_variant_get_child(binary, 0, "^&ay", &key);
        g_variant_get_child(binary, 1, "a(tba(ayayuy))", &addresses);
        struct known_binary *known = binary_by_key(names, intern(key));
        uint64_t offset;
        gboolean is_function;
        GVariant *frames;
        while (g_variant_iter_next(addresses, "(tb@a(ayayuy))", &offset, &is_function, &frames)) {
            GVariant *replaced = pair_map_put(&known->saved, offset, (uint64_t)is_function, frames);
            g_clear_pointer(&replaced, g_variant_unref);
        }
        g_variant_iter_free(addresses);
        known->has_saved_types |= g_variant_n_children(types) > 0;
        known_types_unpack(known->types, types);
    }
}

static void open_once(struct known_binary *known)
{
    if (!known->was_tried)
        known->binary = binary_open((const void *)known->places->data, known->places->len, &known->open_error);
    known->was_tried = true;
}

static void look_up(struct known_binary *known, const struct location *location, GArray *frames)
{
    GVariant *saved = pair_map_get(&known->saved, location->offset, location->is_function);
    /* Look up a saved name again if something is lacking: debug files may have been installed since. */
    if (saved && saved_frames_unpack(saved, frames))
        return;
    open_once(known);
    known->is_missing |= !known->binary && !saved;
    if (!known->binary)
        return;
    g_autoptr(GArray) fresh = g_array_new(FALSE, FALSE, sizeof(struct source_frame));
    if (location->is_function)
        g_array_append_vals(fresh, (struct source_frame[]){binary_function_at(known->binary, location->offset)}, 1);
    else
        binary_frames_before(known->binary, location->offset, fresh);
    /* Keep the saved name if the binary has been stripped since. */
    if (saved_frames_detail(fresh) < saved_frames_detail(frames))
        return;
    g_array_append_vals(g_array_set_size(frames, 0), fresh->data, fresh->len);
    GVariant *packed = saved_frames_pack(fresh, binary_is_fully_read(known->binary));
    known->has_unsaved |= !saved || !names_file_is_same(saved, packed);
    pair_map_put(&known->saved, location->offset, location->is_function, packed);
    g_clear_pointer(&saved, g_variant_unref);
}

void location_resolve(struct location *location)
{
    GArray *frames = g_array_new(FALSE, TRUE, sizeof(struct source_frame));
    if (location->binary)
        look_up(location->binary, location, frames);
    g_array_set_size(frames, MAX(frames->len, 1));
    g_autofree char *by_offset = g_strdup_printf("%s%s0x%" PRIx64, short_path(location_module(location)),
                                                 location->binary ? "+" : "", location->offset);
    for (guint i = 0; i < frames->len; i++) {
        struct source_frame *frame = &g_array_index(frames, struct source_frame, i);
        frame->is_unnamed = !frame->function || !frame->function[0];
        frame->function = intern_printable(text_of(frame->is_unnamed ? by_offset : frame->function));
        frame->alias = frame->alias ? intern_printable(text_of(frame->alias)) : NULL;
        frame->file = intern_printable(text_of(frame->file ? frame->file : ""));
    }
    location->frame_count = frames->len;
    location->frames = (struct source_frame *)(void *)g_array_free(frames, FALSE);
}

const char *location_module(const struct location *location)
{
    return location->binary ? intern_printable(text_of(location->binary->identity.path)) : "";
}

bool location_is_on_windows(const struct location *location)
{
    return location->binary && location->binary->identity.is_windows;
}

struct typing_tables *names_typing(struct names *names)
{
    return &names->typing;
}

struct program *location_program(struct location *location)
{
    struct known_binary *known = location->binary;
    if (!known)
        return NULL;
    open_once(known);
    if (!known->binary)
        location_frames(location, NULL); /* marks the binary as missing, unless its names were saved */
    else if (!known->program)
        known->program = program_new(known->binary, short_path(known->identity.path));
    return known->program;
}

uint64_t location_binary_hash(const struct location *location)
{
    return location->binary ? location->binary->key_hash : 0;
}

bool location_has_saved_types(const struct location *location)
{
    return location->binary->has_saved_types;
}

GHashTable *location_known_types(const struct location *location)
{
    return location->binary->types;
}

void location_note_unsaved(struct location *location)
{
    location->binary->has_unsaved = true;
}

static GPtrArray *binaries_of(struct names *names, const struct capture *capture)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *binaries = g_ptr_array_new();
    EACH_POINTER (struct process, process, capture->processes) {
        for (guint i = 0; i < process->modules->len; i++) {
            struct known_binary *known =
                binary_of(names, &g_array_index(process->modules, struct recorded_module, i).identity);
            if (g_hash_table_add(seen, known))
                g_ptr_array_add(binaries, known);
        }
    }
    return binaries;
}

static GVariant *pack_binaries(const GPtrArray *binaries)
{
    GVariantBuilder packed, addresses;
    g_variant_builder_init(&packed, G_VARIANT_TYPE(SYMBOLS_TYPE));
    EACH_POINTER (struct known_binary, known, binaries) {
        g_variant_builder_init(&addresses, G_VARIANT_TYPE("a(tba(ayayuy))"));
        PAIR_MAP_EACH (entry, &known->saved)
            g_variant_builder_add(&addresses, "(tb@a(ayayuy))", entry->first, (gboolean)entry->second, entry->value);
        g_variant_builder_add(&packed, "(^aya(tba(ayayuy))@" KNOWN_TYPES_TYPE ")", known->key, &addresses,
                              known_types_pack(known->types));
    }
    return g_variant_builder_end(&packed);
}

bool names_save(struct names *names, const struct capture *capture)
{
    g_autoptr(GPtrArray) binaries = binaries_of(names, capture);
    EACH_POINTER (struct known_binary, known, binaries)
        PAIR_MAP_EACH (entry, &known->locations)
            location_frames(entry->value, NULL);
    return names_file_write(capture, capture_make_seals(capture), pack_binaries(binaries));
}

void names_save_new(struct names *names, const GPtrArray *captures)
{
    EACH_POINTER (const struct capture, capture, captures) {
        g_autoptr(GPtrArray) binaries = binaries_of(names, capture);
        bool has_unsaved = false;
        EACH_POINTER (struct known_binary, known, binaries)
            has_unsaved |= known->has_unsaved;
        if (has_unsaved && names_file_may_update(capture))
            names_file_update(capture, pack_binaries(binaries));
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, names->binaries);
    for (void *known; g_hash_table_iter_next(&each, NULL, &known);)
        ((struct known_binary *)known)->has_unsaved = false;
}

struct location *names_location(struct names *names, const struct recorded_module *module, uint64_t address,
                                bool is_function)
{
    struct known_binary *known = module ? binary_of(names, &module->identity) : NULL;
    struct pair_map *locations = known ? &known->locations : &names->locations_without_binary;
    uint64_t offset = address - (module ? module->note.bias : 0);
    struct location *location = pair_map_get(locations, offset, is_function);
    if (!location) {
        location = g_new(struct location, 1);
        *location = (struct location){.binary = known, .offset = offset, .is_function = is_function};
        pair_map_put(locations, offset, is_function, location);
    }
    return location;
}

const struct stack_node *names_stack(struct names *names, const struct stack_node *caller, struct location *location)
{
    return stack_tree_node(&names->stacks, caller, location);
}

struct label_tables *names_labels(struct names *names)
{
    return &names->labels;
}

void names_list_errors(const struct names *names, GPtrArray *messages)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, names->binaries);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const struct known_binary *known = value;
        const char *path = known->identity.path ? intern_printable(text_of(known->identity.path)) : "";
        const char *unread = known->binary ? binary_unread_debug_info(known->binary) : NULL;
        if (known->is_missing && strchr(path, '/'))
            g_ptr_array_add(messages, g_strdup_printf("%s %s, so its functions are shown as module+offset; %s", path,
                                                      known->open_error, file_search_advice(&known->identity)));
        if (unread)
            g_ptr_array_add(
                messages,
                g_strdup_printf(
                    "the debug information of %s was not all read, so lines, inlined frames or types are missing: %s",
                    path, intern_printable(text_of(unread))));
    }
    if (llvm_tool_error())
        g_ptr_array_add(messages, g_strdup(llvm_tool_error()));
    if (decoder_error())
        g_ptr_array_add(messages, g_strdup_printf("%s, so most types are unknown", decoder_error()));
}
