/* Java's methods are named as in its stack traces, wherever the name comes from. */
#pragma once

/* Marks the samples of the JVM's compiler threads, as [gc] does those of the collector's. */
#define COMPILER_FRAME_NAME "[compiler]"

/*
 * A new name such as "java.util.HashMap.get". The class may be spelled with dots or slashes. One
 * that the JVM makes up loses its number and address, which differ from run to run.
 */
char *java_method_name(const char *class, const char *method);
