/* One lasting copy of each string, so that equal strings are equal pointers. For the command only. NULL stays NULL.
 * Not g_intern_string, whose memory grows with the square of the number of strings. */
#pragma once

const char *intern(const char *string);
