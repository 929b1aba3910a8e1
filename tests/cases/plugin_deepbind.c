// Loads a plugin with RTLD_DEEPBIND and checks that it uses its own definitions.
// Blocks cross between the program and the plugin in both directions.
// build: -rdynamic -ldl
// plugin: deepbind.so -DPLUGIN
// not on musl: it has no RTLD_DEEPBIND
// exit: 0
// expect: allocations main;host_block = 100
// expect: leaked main;host_block = 0
// expect: allocations main;plugin_block = 100
// expect: leaked main;plugin_block = 9850

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

#ifdef PLUGIN
FRAME int library_version(void) { return 2; }
FRAME int plugin_version(void) { return library_version(); }
FRAME void *plugin_block(void) { return need(malloc(197)); }
FRAME void plugin_release(void *block) { free(block); }
#else
FRAME int library_version(void) { return 1; }
FRAME void *host_block(void) { return need(malloc(193)); }

int main(void) {
    void *plugin = need(dlopen("./deepbind.so", RTLD_LAZY | RTLD_DEEPBIND));
    int (*version)(void) = need(dlsym(plugin, "plugin_version"));
    void *(*acquire)(void) = need(dlsym(plugin, "plugin_block"));
    void (*release)(void *) = need(dlsym(plugin, "plugin_release"));
    void *blocks[100];
    for (int i = 0; i < 100; i++) blocks[i] = host_block();
    for (int i = 0; i < 100; i++) release(blocks[i]);
    for (int i = 0; i < 100; i++) blocks[i] = acquire();
    for (int i = 0; i < 50; i++) free(blocks[i]);
    CHECK(version() == 2);
    say_ok();
}
#endif
