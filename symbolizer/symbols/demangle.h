/* Turns the name of a symbol into the name of the function in the source. Thread-safe. */
#pragma once

/*
 * Demangles C++ and Rust, and removes what toolchains add: clone suffixes such as `.cold`, Rust's
 * hash and glibc's `__GI_`. Any bytes may be given. The caller frees the result.
 */
char *demangle(const char *symbol);
