# What `install` and `uninstall` share: the prefix, the loader's cache, and the list of what was installed.
#
# The list has a line for each folder that had to be made, ending in a slash, and then one for each file. Its paths
# are relative to the prefix, so a prefix that was moved can still be uninstalled.
# shellcheck shell=bash

# folder_in BASE FOLDER. Some shells leave the tilde of `make PREFIX=~/.local` alone.
folder_in() {
    local folder=${2/#\~\//$HOME/}
    [[ $folder == /* ]] || folder=$1/$folder
    realpath --canonicalize-missing --no-symlinks -- "$folder"
}

stage=${DESTDIR:+$(folder_in "$PWD" "$DESTDIR")}
prefix=${PREFIX-/usr/local}
prefix=$(folder_in "$PWD" "${prefix:-/}")
prefix=${prefix%/}
manifest=$stage$prefix/share/memtrack/installed-files

# relative_paths BASE PATH...
relative_paths() { realpath --canonicalize-missing --no-symlinks --relative-to="${1:-/}" -- "${@:2}"; }

# A folder that now holds someone else's files stays.
remove_listed() {
    local line lines path
    mapfile -t lines < <(tac -- "$manifest")
    rm -- "$manifest"
    for line in "${lines[@]}"; do
        path=$(folder_in "$stage$prefix" "$line")
        case $line in
        */) rmdir -- "$path" 2>/dev/null || true ;;
        *.py)
            rm -f -- "$path" "${path%/*}/__pycache__/$(basename "$path" .py)".*.pyc
            rmdir -- "${path%/*}/__pycache__" 2>/dev/null || true
            ;;
        *) rm -f -- "$path" ;;
        esac
    done
}

ldconfig() { PATH=$PATH:/usr/sbin:/sbin command "${LDCONFIG:-ldconfig}" "$@"; }

# Whether the loader of this machine looks in a folder. A staged folder never is one.
loader_searches() {
    local folder
    [ -z "$stage" ] || return 1
    while IFS= read -r folder; do
        if [ "$folder" -ef "$1" ]; then return 0; fi
    done < <(ldconfig -vNX 2>/dev/null | sed -n 's|^\(/[^:]*\):.*|\1|p')
    return 1
}

refresh_loader_cache() { ldconfig || echo "The loader's cache is out of date: run ldconfig as root." >&2; }
