/* Adds type evidence from the source text of a call, if the source matches the binary. */
#pragma once

#include "tool/types/call_site.h"

/* Also sets `is_merged` if the source shows that the call was merged with another. */
void source_add_evidence(struct call_site *site, struct routine *routine);
