/* Every runtime, whose folder defines `<name>_runtime`. Define RUNTIME(name) first. */

RUNTIME(node)
RUNTIME(python)
RUNTIME(jvm)
RUNTIME(bun)
RUNTIME(ruby)
RUNTIME(go)

#undef RUNTIME
