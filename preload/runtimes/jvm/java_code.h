/*
 * Records the names of a JVM's code as JVM TI announces it. A perf map would not do: it is written only at a
 * clean exit, when other methods may have taken the addresses, and has no interpreted methods.
 *
 * An interpreted frame holds the address of its method's description. That address is recorded as one byte of
 * code with the method's name, which also makes the stack capture keep the word.
 */
#pragma once

#include "preload/runtimes/jvm/jvmti.h"

/* Call it on the thread that has just created the JVM. A JVM that refuses is not announced. */
void java_code_watch(java_interface vm, java_interface jni);
