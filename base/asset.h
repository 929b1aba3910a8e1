/* Embeds a file of the tree as a string. The compiler does not see the dependency: name it in
 * symbolizer/report/build.mk. */
#pragma once

#define EMBED_ASSET(symbol, file)       \
    __asm__(                            \
        ".pushsection .rodata\n"        \
        ".globl " #symbol               \
        "\n"                            \
        ".hidden " #symbol "\n" #symbol \
        ":\n"                           \
        ".incbin \"" file               \
        "\"\n"                          \
        ".byte 0\n"                     \
        ".popsection\n");               \
    extern const char(symbol)[] __attribute__((visibility("hidden")))
