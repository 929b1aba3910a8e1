/* Closes what a forked child has inherited. */
#pragma once

/* Like `closefrom`, which glibc has only from 2.34. No other thread may be opening files. */
void descriptors_close_from(int lowest);
