/* Switches on V8's perf map and jitdump, if the program is Node, and has its scripts noted. */
#pragma once

/* Call before main. */
void node_activate(void);

/* The hooks report these, for a path that the kernel could read. They mark two moments of Node's start. */
void node_saw_open(const char *path);
void node_saw_readlink(const char *path);
