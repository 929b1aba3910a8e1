/*
 * The end of a process that exits by itself. If it may be the run's last, it waits for the collector to
 * finish, so that the profile folder is final once the command has ended.
 */
#pragma once

/* For `on_exit`. Register it before main, so that it runs after all destructors. */
void process_end_after_handlers(int status, void *unused);
/* For `_exit`. It does nothing in a vfork child. */
void process_end_abruptly(void);
