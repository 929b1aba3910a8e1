/* Stores in a profile the modules and JIT files that it names but does not hold yet. */
#pragma once

#include "symbolizer/profile/profile.h"
#include "symbolizer/store/store.h"

void profile_harvest(const struct profile *profile, struct module_store *store);
