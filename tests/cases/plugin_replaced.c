// Unpacks a plugin to a temporary path, loads it and replaces the file with a new
// version. It later loads that version too and deletes the file before using it.
// build: -ldl
// plugin: replaced_old.so -DPLUGIN_OLD
// plugin: replaced_new.so -DPLUGIN_NEW
// exit: 0
// expect: leaked main;old_entry;old_block = 5970
// expect: leaked main;new_entry;new_block = 8920

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "case.h"

#if defined(PLUGIN_OLD)
FRAME void old_block(void) { need(malloc(199)); }

FRAME void old_entry(void) {
    for (int i = 0; i < 30; i++) old_block();
}
#elif defined(PLUGIN_NEW)
FRAME void new_block(void) {
    volatile char scratch[512];
    scratch[0] = 0;
    need(malloc(223 + scratch[0]));
}

FRAME void new_entry(void) {
    for (int i = 0; i < 40; i++) new_block();
}
#else
static void install(const char *source, const char *target) {
    char staging[] = "staging-XXXXXX", buffer[4096];
    int in = open(source, O_RDONLY), out = mkstemp(staging);
    CHECK(in >= 0 && out >= 0);
    for (ssize_t n; (n = read(in, buffer, sizeof buffer)) != 0;) CHECK(n > 0 && write(out, buffer, n) == n);
    CHECK(close(in) == 0 && close(out) == 0 && rename(staging, target) == 0);
}

int main(void) {
    char path[64];
    snprintf(path, sizeof path, "./unpacked-%d.so", (int)getpid());
    install("replaced_old.so", path);
    void *plugin = need(dlopen(path, RTLD_NOW));
    install("replaced_new.so", path);
    void (*entry)(void) = need(dlsym(plugin, "old_entry"));
    entry();
    CHECK(dlclose(plugin) == 0);

    plugin = need(dlopen(path, RTLD_NOW));
    CHECK(unlink(path) == 0);
    entry = need(dlsym(plugin, "new_entry"));
    entry();
    say_ok();
}
#endif
