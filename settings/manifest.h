/* Puts the settings into the manifest of a new capture. Any thread; no allocation; not signal-safe. */
#pragma once

#include "settings/settings.h"

/* Fills in a manifest that starts now. */
void manifest_describe(struct manifest *manifest, const struct settings *settings, const char *program, uint32_t pid);
uint64_t manifest_output_hash(const struct settings *settings);
