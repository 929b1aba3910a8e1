/*
 * Loads the library as an attach does. Then one thread keeps the loader's lock, as during a dlclose, while
 * another calls the attach's entry. Prints whether that call waited. Usage: holds_loader LIBRARY
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "common/attachment.h"

static void (*entry)(const struct attach_request *request);
static atomic_bool has_returned;
static pthread_t thread;

static void *call_entry(void *unused) {
    static const struct attach_request request = {.variables = "MEMTRACK_RUN=no-such-run"};
    entry(&request);
    has_returned = true;
    return unused;
}

static void nothing(void) {}

/* dlsym calls this with the lock held. */
static __attribute__((used)) void (*resolve(void))(void) {
    pthread_create(&thread, NULL, call_entry, NULL);
    usleep(300000);
    puts(has_returned ? "went ahead" : "waited");
    return nothing;
}

void with_lock(void) __attribute__((ifunc("resolve")));

int main(int argc, char **argv) {
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    entry = library ? dlsym(library, ATTACH_ENTRY) : NULL;
    return !entry || !dlsym(RTLD_DEFAULT, "with_lock") || pthread_join(thread, NULL);
}
