#include "runtime/trace/filter_state.h"

struct filters filters;
