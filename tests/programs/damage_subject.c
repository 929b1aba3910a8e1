/*
 * damage_subject COUNT          leaks COUNT blocks of 10 bytes
 * damage_subject map|dump DIR   writes a perf map or a jitdump, and leaks 111 and 222 bytes from generated
 * code
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *volatile kept;

__attribute__((noinline)) static void leak_block(void) { kept = malloc(10); }

/* push %rbp; mov %rsp,%rbp; call *%rsi; pop %rbp; ret */
static const uint8_t call_second_argument[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd6, 0x5d, 0xc3};

static void announce(FILE *file, int is_dump, const uint8_t *code, const char *name) {
    uint64_t address = (uint64_t)code, size = sizeof call_second_argument;
    if (!is_dump) {
        fprintf(file, "%lx %lx %s\n", address, size, name);
        return;
    }
    uint64_t record[7] = {(sizeof record + strlen(name) + 1 + size) << 32, 1, 0, address, address, size};
    fwrite(record, sizeof record, 1, file);
    fwrite(name, strlen(name) + 1, 1, file);
    fwrite(code, size, 1, file);
}

int main(int argc, char **argv) {
    if (argc == 2) {
        for (long count = strtol(argv[1], NULL, 10); count > 0; count--) leak_block();
        return 0;
    }
    int is_dump = !strcmp(argv[1], "dump");
    char path[4096];
    snprintf(path, sizeof path, is_dump ? "%s/jit-%d.dump" : "%s/perf-%d.map", argv[2], getpid());
    FILE *file = fopen(path, "w");
    uint8_t *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!file || code == MAP_FAILED) abort();
    if (is_dump) fwrite((uint32_t[10]){0x4a695444, 1, 40}, 40, 1, file);
    for (size_t i = 0; i < 2; i++, code += 64) {
        memcpy(code, call_second_argument, sizeof call_second_argument);
        announce(file, is_dump, code, i ? "second_jitted" : "first_jitted");
        kept = ((void *(*)(size_t, void *(*)(size_t)))code)(111 * (i + 1), malloc);
    }
    return fclose(file);
}
