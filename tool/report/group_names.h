/* Says which group a sample belongs to, and what its row is called. */
#pragma once

#include "tool/report/groups.h"

/* Sets the fields of `group` that the grouping uses. `detail` receives the text that tells apart groups with the same
 * `name`. Both strings start empty. */
void group_describe(struct group *group, const struct query *query, enum grouping grouping, const struct sample *sample,
                    GString *name, GString *detail);
