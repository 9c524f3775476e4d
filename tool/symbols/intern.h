/* Interns strings: keeps one permanent copy of each, so that equal strings are equal pointers. NULL stays NULL.
 * g_intern_string is avoided because its memory grows with the square of the number of strings. */
#pragma once

const char *intern(const char *string);
