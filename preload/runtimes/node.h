/* Switches on V8's perf map and jitdump, if the program is Node. Call before main. */
#pragma once

void node_activate(void);
