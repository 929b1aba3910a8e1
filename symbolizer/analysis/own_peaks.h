/*
 * The peaks that `--pid`, `--thread` and `--memory` would find, with each site's share of them, all in the
 * one pass. As in the accounts, a site saves its live bytes when it first changes after a new peak. It
 * borrows what it is given, and has no checkpoint.
 */
#pragma once

#include "symbolizer/analysis/accounts.h"
#include "symbolizer/analysis/roster.h"

struct own_peaks;

struct own_peaks *own_peaks_new(const struct roster *roster, const struct accounts *accounts);
void own_peaks_free(struct own_peaks *peaks);

/* Both keep the site's `shares` up to date. */
void own_peaks_allocated(struct own_peaks *peaks, uint32_t site, uint64_t bytes, uint8_t step,
                         struct site_shares *shares);
void own_peaks_released(struct own_peaks *peaks, uint32_t site, uint64_t bytes, struct site_shares *shares);

/* Completes the history's details, and gives it the steps of the peaks. */
void own_peaks_finish(struct own_peaks *peaks, struct history *history);
