/* The runtimes that the symbolizer knows. `NAME_runtime` is defined in the folder NAME. */
#pragma once

#define EACH_RUNTIME(X) \
    X(node)             \
    X(python)           \
    X(jvm)              \
    X(bun)              \
    X(deno)             \
    X(ruby)             \
    X(go)               \
    X(dotnet)
