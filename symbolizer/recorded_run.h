/* What lies behind the `struct recorded_run` of symbolizer.h. It owns both. */
#pragma once

#include "symbolizer/profile/profile.h"
#include "symbolizer/store/store.h"
#include "symbolizer/symbolizer.h"

struct recorded_run {
    struct profile *profile;
    struct module_store *store;
};
