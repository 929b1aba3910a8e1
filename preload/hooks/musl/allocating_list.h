/* musl's functions that allocate for their caller, and call nothing of the program's. Define
 * ALLOCATING(name). */
/* clang-format off */
ALLOCATING(strdup)
ALLOCATING(strndup)
ALLOCATING(wcsdup)
ALLOCATING(vasprintf)
ALLOCATING(getline)
ALLOCATING(getdelim)
ALLOCATING(fdopen)
ALLOCATING(tmpfile)
ALLOCATING(fmemopen)
ALLOCATING(open_memstream)
ALLOCATING(opendir)
ALLOCATING(fdopendir)
ALLOCATING(realpath)
ALLOCATING(getcwd)
ALLOCATING(get_current_dir_name)
ALLOCATING(setenv)
ALLOCATING(getaddrinfo)
ALLOCATING(getifaddrs)
ALLOCATING(regcomp)
/* clang-format on */

#undef ALLOCATING
