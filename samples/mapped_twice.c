/*
 * Maps its own code a second time, as V8 does with its builtins, and allocates through both copies. The
 * loader knows nothing of the second one.
 */
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

typedef void *allocator(size_t size);
typedef void *relay_function(allocator *allocate, size_t size);

/* Refers to nothing outside itself, so it runs at any address. */
void *relay(allocator *allocate, size_t size) { return allocate(size); }

static relay_function *map_relay_again(void) {
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    /* The first program header describes the table itself, which gives the load bias. */
    uintptr_t address = (uintptr_t)relay - ((uintptr_t)segments - segments[0].p_vaddr);
    const ElfW(Phdr) *text = segments;
    while (text->p_type != PT_LOAD || address - text->p_vaddr >= text->p_filesz) text++;

    int fd = open("/proc/self/exe", O_RDONLY);
    char *copy = mmap(NULL, text->p_offset + text->p_filesz, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    if (copy == MAP_FAILED) err(1, "cannot map /proc/self/exe");
    close(fd);
    return (relay_function *)(copy + text->p_offset + (address - text->p_vaddr));
}

static void through_original(void) { relay(malloc, 1000); }

static void through_copy(relay_function *copy) { copy(malloc, 3000); }

int main(void) {
    relay_function *copy = map_relay_again();
    for (int i = 0; i < 10; i++) {
        through_original();
        through_copy(copy);
    }
    puts("allocated through both copies");
}
