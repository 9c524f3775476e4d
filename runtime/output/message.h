/* The library's one-line messages. Any thread; no allocation; signal-safe. */
#pragma once

#include "os/compiler.h"

/* Notes what standard error is, before the program can put a file of its own on that number. */
void message_note_destination(void);
/* Its descriptor while standard error is still that, and otherwise -1. */
int message_destination(void);

void message_say(const char *format, ...) OS_PRINTF(1);
