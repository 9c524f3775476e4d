#include "runtime/trace/span_recall.h"

#include "format/record_writer.h"
#include "runtime/trace/filter_state.h"

bool span_recall_is_needed(void)
{
    return image.ring_size || filters.wanted.slow_ns;
}

static struct text recalled_name(const struct open_span *span, size_t most)
{
    const char *name = span->kind == OPEN_SCOPE || span->kind == OPEN_MANUAL ? span_name_if_readable(span) : NULL;
    return (struct text){name, name ? strnlen(name, most < MAX_TEXT_LENGTH ? most : MAX_TEXT_LENGTH) : 0};
}

uint8_t *span_recall_write(struct thread *thread, size_t room)
{
    const size_t record_size = 2 + MAX_VARINT_SIZE;
    const struct open_span *span = thread->top;
    size_t for_names = 0;
    for (room -= record_size; span > thread->spans; span--) {
        size_t length = recalled_name(span, room).length;
        if (record_size + length > room)
            break;
        room -= record_size + length;
        for_names += length;
    }
    struct record_state *encoder = &thread->calls.encoder;
    uint8_t *out =
        record_put_recall(block_payload(thread->calls.buffer.header), encoder, (uint32_t)(thread->top - span));
    while (span++ < thread->top) {
        struct text name = recalled_name(span, for_names);
        for_names -= name.length;
        out = name.data ? record_put_begin(out, encoder, 0, name, (struct text){"", 0}, true)
                        : record_put_enter(out, encoder, 0, span->kind == OPEN_CALL ? span->id : 0, true);
    }
    return out;
}
