#include "preload/hooks/table.h"

const char *const hook_names[HOOK_COUNT] = {
#define HOOK(name) #name,
#include "preload/hooks/list.h"
};

void *next_functions[HOOK_COUNT];
