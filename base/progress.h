/* One line of progress on stderr, if that is a terminal and the work has taken a while. */
#pragma once

void progress_start(void);
/* `fraction` is negative when it is not known. */
void progress_show(const char *stage, double fraction);
void progress_end(void);
