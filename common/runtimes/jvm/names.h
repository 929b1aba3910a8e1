/* How the preload spells what it records of a JVM. */
#pragma once

#define RUNTIME_JVM "JVM"
/* Then `Lpackage/Class;method:File.java`, where the file can be empty. */
#define JVM_METHOD_PREFIX "java::"
/* Then HotSpot's name for code that it generated for itself. */
#define JVM_STUB_PREFIX "java-stub::"
