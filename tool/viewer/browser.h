/* Opens a file in the user's web browser. */
#pragma once

/* Tries $BROWSER, or else xdg-open if there is a display. Returns NULL, or why no browser was opened. */
char *browser_open(const char *path);
