/* Applies --site, --function, --ignore and --suppressions to stacks. */
#pragma once

#include "tool/replay/query.h"

struct stack_match {
    bool has_function;   /* that of --function; true if there is none */
    bool has_other_site; /* than that of --site */
    bool is_unreadable;  /* some frame has no name because its binary is missing */
    const char *rule;    /* the first --ignore or suppression that it matches, or NULL */
};

struct stack_filter *stack_filter_new(const struct query *query);
void stack_filter_free(struct stack_filter *filter);

const struct stack_match *stack_filter_match(struct stack_filter *filter, const struct stack_node *stack);

/* Whether any of the stacks so far has this function. */
bool stack_filter_has_seen(const struct stack_filter *filter, const char *pattern);
