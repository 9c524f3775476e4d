/* The part of `info` that says what --trace did. */
#pragma once

#include "tool/report/json.h"

void info_print_patches(const struct capture *capture, bool shows_all);

/* Sets `trace`, which is null without --trace. */
void info_describe_patches(json_object *document, const struct capture *capture);
