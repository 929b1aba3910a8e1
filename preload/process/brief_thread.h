/* A thread for work that the calling one cannot do where it is. It takes none of the program's signals. */
#pragma once

#include <stdbool.h>

/* It allocates. */
bool brief_thread_start(void *(*work)(void *context), void *context);
