/* Finds out, before the symbols are loaded, which generated code a run's stacks pass through. */
#pragma once

#include "symbolizer/unwind/code.h"

/* For `code_table_new`. It decodes the whole run, so it returns NULL unless some process has generated very
 * much. */
GPtrArray *code_survey(const struct profile *profile, struct module_store *store);
