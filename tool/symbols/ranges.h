/* A sorted list of address ranges, each with a value. For the command only. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t value;
    uint64_t max_end; /* the greatest end of this range and all before it */
};

GArray *ranges_new(void);
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, uint64_t value);
void ranges_sort(GArray *ranges);

/* Of the ranges that hold `address`, the one that starts last, and of those the one added last. Or NULL. */
const struct range *ranges_find(const GArray *ranges, uint64_t address);
/* The one that would be found if `found` and those that are preferred to it were not there. */
const struct range *ranges_find_next(const GArray *ranges, const struct range *found, uint64_t address);
