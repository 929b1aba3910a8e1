/* The data of the files that a stopped process has loaded, and the names of what is in it. */
#pragma once

#include "base/capture.h"
#include "symbolizer/elf/symbol_table.h"
#include "symbolizer/profile/profile.h"

struct loaded_file {
    const char *name;
    struct elf_file *elf;
    char *path;
    uint64_t bias, start, end;
    bool is_memtrack;
    bool is_system; /* libc or the loader */
    bool is_program;
    bool has_read_names;
    struct symbol_table *variables, *thread_locals; /* or NULL */
};

struct globals {
    GArray *files;            /* struct loaded_file, by address. One that cannot be opened is left out */
    GHashTable *vtable_types; /* names, by address */
};

void globals_init(struct globals *globals, const struct capture *capture,
                  const struct profile_process *process);
void globals_deinit(struct globals *globals);

/* Both give a new label for the root that a variable is. */
char *globals_name_variable(struct loaded_file *file, uint64_t address);
char *globals_name_thread_local(struct loaded_file *file, uint64_t offset);

/* The C++ class whose objects start with this word, or NULL. */
const char *globals_type_of(struct globals *globals, uint64_t first_word);

bool is_system_file(const char *path);
