/*
 * The end of a process that exits by itself. If it may be the run's last, it waits for the collector to
 * finish, so that the profile folder is final once the command has ended.
 */
#pragma once

/* Call it before main, since an exit handler that is registered so early runs after all destructors. */
void process_end_arrange(void);

/* For `_exit`. It does nothing in a vfork child. */
void process_end_abruptly(void);
