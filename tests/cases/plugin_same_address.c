// Loads and unloads two plugins in turn. They have the same layout, so the loader
// normally reuses the address, but their functions and frame sizes differ.
// build: -ldl
// plugin: same_address_a.so -DPLUGIN_A
// plugin: same_address_b.so -DPLUGIN_B
// exit: 0
// expect: allocations main;use_plugin;apple_entry;apple_block = 10
// expect: leaked main;use_plugin;apple_entry;apple_block = 10090
// expect: allocations main;use_plugin;berry_entry;berry_block = 10
// expect: leaked main;use_plugin;berry_entry;berry_block = 20030

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

#if defined(PLUGIN_A) || defined(PLUGIN_B)
#ifdef PLUGIN_A
#define ENTRY apple_entry
#define BLOCK apple_block
enum { SIZE = 1009, SCRATCH = 256 };
#else
#define ENTRY berry_entry
#define BLOCK berry_block
enum { SIZE = 2003, SCRATCH = 384 };
#endif

FRAME void *BLOCK(void) {
    volatile char scratch[SCRATCH];
    scratch[0] = 0;
    return need(malloc(SIZE + scratch[0]));
}

FRAME void *ENTRY(void) { return BLOCK(); }
#else
FRAME void *use_plugin(const char *path, const char *symbol) {
    void *plugin = need(dlopen(path, RTLD_NOW));
    void *(*entry)(void) = need(dlsym(plugin, symbol));
    entry();
    CHECK(dlclose(plugin) == 0);
#ifdef __GLIBC__  // musl never unloads
    CHECK(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
#endif
    return entry;
}

int main(void) {
    int reused = 0;
    for (int i = 0; i < 10; i++) {
        void *a = use_plugin("./same_address_a.so", "apple_entry");
        void *b = use_plugin("./same_address_b.so", "berry_entry");
        reused += a == b;
    }
#ifdef __GLIBC__
    if (!reused) fputs("note: the plugins never shared an address\n", stderr);
#endif
    say_ok();
}
#endif
