/* Comparisons for sorting, in the form that qsort and GLib take. */
#pragma once

/* -1, 0 or 1. Swap the arguments for a falling order. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* Defines a comparator that puts an array of `type` in the rising order of one member. */
#define DEFINE_ORDER(name, type, member)                                    \
    static int name(const void *a, const void *b) {                         \
        return ORDER(((const type *)a)->member, ((const type *)b)->member); \
    }
