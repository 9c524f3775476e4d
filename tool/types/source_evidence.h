/* What the source text adds to a call's claims, where it can be trusted. */
#pragma once

#include "tool/types/call_site.h"

/* May also find that the call is merged. */
void source_add_evidence(struct call_site *site, struct routine *routine);
