/* Turns the C names that Cython generates into the dotted names of the source. Thread-safe. */
#pragma once

/*
 * `__pyx_pw_6pandas_5_libs_4join_1inner_join` gives `pandas._libs.join.inner_join`. A C++ parameter list
 * is dropped. Returns NULL for a name that cannot be taken apart. The caller frees the result.
 */
char *cython_name(const char *symbol);
