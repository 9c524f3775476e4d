/* Turns a symbol into the name that appears in the source. */
#pragma once

/* Demangles C++ and Rust, and removes compiler suffixes such as .cold and .constprop.0. The result is interned. */
const char *demangle_symbol(const char *symbol);
