/* Turns a symbol into the name that appears in the source. Results are interned. */
#pragma once

/* Demangles C++ and Rust, and removes compiler suffixes such as .cold and .constprop.0. */
const char *demangle_symbol(const char *symbol);

/* A mangled C++ type, such as N2ns4NodeE. NULL if it is not one, or is NULL. */
const char *demangle_type(const char *mangled);

/* An Ada or Fortran symbol can look like one of C, so the caller must know the language. The second overload
 * of an Ada subprogram is unit.name#2. */
const char *demangle_ada(const char *symbol);
const char *demangle_fortran(const char *symbol);
