#include "runtime/output/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "os/file.h"
#include "os/lock.h"

#define PREFIX "spall-alloc: "

static struct os_file_id destination;
static bool has_destination;

void message_note_destination(void)
{
    has_destination = os_file_identify(os_standard_error(), &destination);
}

int message_destination(void)
{
    return has_destination && os_file_is(os_standard_error(), &destination) ? os_standard_error() : -1;
}

void message_say(const char *format, ...)
{
    static struct os_lock lock;
    static char line[2048];
    os_lock_critical(&lock, LOCK_MESSAGE);
    memcpy(line, PREFIX, sizeof PREFIX);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + strlen(PREFIX), sizeof line - sizeof PREFIX, format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    line[length++] = '\n';
    if (message_destination() >= 0)
        os_write(os_standard_error(), line, length);
    os_unlock_critical(&lock);
}
