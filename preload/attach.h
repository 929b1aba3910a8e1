/* For a program that an attached process has started. */
#pragma once

/* Lets `memtrack attach` end this process's recording too. */
void attach_allow_detach(void);
void attach_after_fork(void);
