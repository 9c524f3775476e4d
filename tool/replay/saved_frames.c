#include "tool/replay/saved_frames.h"

#include "tool/capture/names_file.h"
#include "tool/symbols/string_pair.h"

enum { FULL_DETAIL = 3 };

int saved_frames_detail(const GArray *frames)
{
    const struct source_frame *first = (const void *)frames->data;
    if (frames->len == 0 || first->line == 0)
        return frames->len > 0 && first->function && first->function[0];
    bool is_whole = first->signature != SIGNATURE_UNKNOWN;
    for (guint i = 0; i < frames->len; i++)
        is_whole &= first[i].function && first[i].function[0];
    return is_whole ? FULL_DETAIL : 2;
}

GVariant *saved_frames_pack(const GArray *frames, bool is_final)
{
    GVariantBuilder packed;
    g_variant_builder_init(&packed, G_VARIANT_TYPE("a(ayayuy)"));
    bool needs_mark = is_final && saved_frames_detail(frames) < FULL_DETAIL;
    for (guint i = 0; i < frames->len; i++) {
        const struct source_frame *frame = &g_array_index(frames, struct source_frame, i);
        GVariant *fields[] = {string_pair_pack(frame->function, frame->alias),
                              string_pair_pack(frame->file, needs_mark && i == 0 ? FINAL_MARK : NULL),
                              g_variant_new_uint32(frame->line), g_variant_new_byte(frame->signature)};
        g_variant_builder_add_value(&packed, g_variant_new_tuple(fields, G_N_ELEMENTS(fields)));
    }
    return g_variant_ref_sink(g_variant_builder_end(&packed));
}

bool saved_frames_unpack(GVariant *packed, GArray *frames)
{
    GVariantIter each;
    struct source_frame frame = {0};
    bool is_final = false;
    g_variant_iter_init(&each, packed);
    for (GVariant *names, *file;
         g_variant_iter_next(&each, "(@ay@ayuy)", &names, &file, &frame.line, &frame.signature);) {
        const char *mark;
        frame.function = string_pair_unpack(names, &frame.alias);
        frame.alias = frame.function[0] ? frame.alias : NULL;
        frame.file = string_pair_unpack(file, &mark);
        is_final |= g_strcmp0(mark, FINAL_MARK) == 0;
        g_array_append_val(frames, frame);
        g_variant_unref(names);
        g_variant_unref(file);
    }
    return is_final || saved_frames_detail(frames) == FULL_DETAIL;
}
