// Loads a plugin, then maps the same file again as code and as plain data. It calls
// one self-contained function through both executable mappings.
// build: -ldl
// plugin: mapped_twice.so -DPLUGIN -fno-stack-protector
// exit: 0
// expect: leaked main;through_loader;relocatable_call = 4780
// expect: leaked through_second_mapping;relocatable_call = 2410
// expect: leaked main;through_second_mapping = 2410

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "case.h"

typedef void *(*allocator)(size_t);

#ifdef PLUGIN
// Refers to nothing outside itself, so it runs at any address.
FRAME void *relocatable_call(allocator allocate, size_t size) {
    volatile size_t scratch[16];
    scratch[0] = size;
    return allocate(scratch[0]);
}
#else
typedef void *(*entry_point)(allocator, size_t);
static uintptr_t entry_address, entry_offset;

static int find_file_offset(struct dl_phdr_info *info, size_t size, void *arg) {
    (void)size, (void)arg;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t inside = entry_address - info->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && inside < segment->p_filesz) {
            entry_offset = segment->p_offset + inside;
            return 1;
        }
    }
    return 0;
}

FRAME void through_loader(entry_point entry) {
    for (int i = 0; i < 10; i++) need(entry(malloc, 239));
}

FRAME void through_second_mapping(entry_point entry) {
    for (int i = 0; i < 10; i++) need(entry(malloc, 241));
}

int main(void) {
    entry_point entry = need(dlsym(need(dlopen("./mapped_twice.so", RTLD_NOW)), "relocatable_call"));
    entry_address = (uintptr_t)entry;
    CHECK(dl_iterate_phdr(find_file_offset, NULL) == 1);
    through_loader(entry);

    struct stat file;
    int fd = open("mapped_twice.so", O_RDONLY);
    CHECK(fd >= 0 && fstat(fd, &file) == 0);
    char *data = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    char *code = mmap(NULL, file.st_size, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
    CHECK(data != MAP_FAILED && code != MAP_FAILED && close(fd) == 0);
    through_second_mapping((entry_point)(code + entry_offset));
    CHECK(munmap(code, file.st_size) == 0);
    through_loader(entry);
    say_ok();
}
#endif
