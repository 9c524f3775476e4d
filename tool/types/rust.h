/* Infers the type of a Rust allocation from the generic arguments of the standard library's frames, as in
 * Vec<Point>::push. This needs no machine code, so it works on every processor. */
#pragma once

#include "tool/types/inference.h"

/* For a stack whose innermost frame with debug information is in Rust. */
struct inferred_type rust_infer_type(struct stack_reader *reader);

/* Whether the function only passes on a request to Rust's global allocator. Some of these have no debug information. */
bool rust_is_plumbing(const struct call_site *site);
