#include "runtime/patch/patched_module.h"

struct patched_module *_Atomic patched_modules;
