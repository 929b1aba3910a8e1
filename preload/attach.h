/* For a program that an attached process has started. */
#pragma once

/* Lets `memtrack attach` end this process's recording too. */
void attach_allow_detach(void);
/* For `process_follow_forks`, however the library came. */
void restart_in_forked_child(void);
