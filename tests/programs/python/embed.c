/* Opens libpython, runs a script and closes it again, twice, as a web server's module does. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    for (int turn = 0; argc == 3 && turn < 2; turn++) {
        void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
        if (!library) return puts(dlerror()), 1;
        /* The second start of each library finds what the first has left. */
        for (int start = 0; start < 2; start++) {
            ((void (*)(void))dlsym(library, "Py_Initialize"))();
            if (((int (*)(const char *))dlsym(library, "PyRun_SimpleString"))(argv[2])) return 1;
            ((void (*)(void))dlsym(library, "Py_Finalize"))();
        }
        dlclose(library);
        free(malloc(1000));
    }
    return argc != 3;
}
