#include "tool/export/chrome_writer.h"

#include <stdio.h>

static void put_string(struct output *output, struct text text)
{
    size_t start = 0;
    output_text(output, "\"");
    for (size_t i = 0; i < text.length; i++) {
        unsigned char letter = (unsigned char)text.data[i];
        if (letter >= ' ' && letter != '"' && letter != '\\')
            continue;
        char escape[8];
        snprintf(escape, sizeof escape, letter < ' ' ? "\\u%04x" : "\\%c", letter);
        output_write(output, text.data + start, i - start);
        output_text(output, escape);
        start = i + 1;
    }
    output_write(output, text.data + start, text.length - start);
    output_text(output, "\"");
}

void chrome_start(struct chrome_writer *writer, struct output *output)
{
    *writer = (struct chrome_writer){.output = output};
    output_text(output, "{\"traceEvents\":[");
}

void chrome_finish(struct chrome_writer *writer, bool is_complete, const char *const *warnings, size_t warning_count)
{
    struct output *output = writer->output;
    output_text(output, "\n],\"displayTimeUnit\":\"ns\",\"otherData\":{\"complete\":");
    output_text(output, is_complete ? "true,\"warnings\":[" : "false,\"warnings\":[");
    for (size_t i = 0; i < warning_count; i++) {
        output_text(output, i ? "," : "");
        put_string(output, text_of(warnings[i]));
    }
    output_text(output, "]}}\n");
}

void chrome_event(struct chrome_writer *writer, char phase, uint32_t pid, uint32_t tid, uint64_t time, struct text name,
                  const char *category)
{
    struct output *output = writer->output;
    output_text(output, writer->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
    output_write(output, &phase, 1);
    output_text(output, phase == 'i' ? "\",\"s\":\"t\",\"pid\":" : "\",\"pid\":");
    output_number(output, pid);
    output_text(output, ",\"tid\":");
    output_number(output, tid);
    output_text(output, ",\"ts\":");
    output_number(output, time / 1000);
    const char fraction[] = {'.', (char)('0' + time / 100 % 10), (char)('0' + time / 10 % 10), (char)('0' + time % 10)};
    output_write(output, fraction, sizeof fraction);
    output_text(output, ",\"cat\":\"");
    output_text(output, category);
    output_text(output, "\",\"name\":");
    put_string(output, name);
    writer->has_events = true;
    writer->has_args = false;
}

static void put_key(struct chrome_writer *writer, const char *key)
{
    output_text(writer->output, writer->has_args ? ",\"" : ",\"args\":{\"");
    output_text(writer->output, key);
    output_text(writer->output, "\":");
    writer->has_args = true;
}

void chrome_text_arg(struct chrome_writer *writer, const char *key, struct text value)
{
    put_key(writer, key);
    put_string(writer->output, value);
}

void chrome_number_arg(struct chrome_writer *writer, const char *key, double value)
{
    put_key(writer, key);
    output_real(writer->output, value);
}

void chrome_event_end(struct chrome_writer *writer)
{
    output_text(writer->output, writer->has_args ? "}}" : "}");
}
