/* trace.c - hold the lines of a trace until it is known whether they matter. */
#include "trace.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LINE_MAX_BYTES 1024

bool tracing;

static char *held;
static size_t held_length;
static size_t held_capacity;

void trace_line(const char *format, ...)
{
	va_list arguments;
	int length;

	if (held_capacity - held_length < LINE_MAX_BYTES) {
		held_capacity = 2 * held_capacity + LINE_MAX_BYTES;
		held = must_resize(held, held_capacity);
	}
	va_start(arguments, format);
	length = vsnprintf(held + held_length, LINE_MAX_BYTES, format, arguments);
	va_end(arguments);
	held_length += length < LINE_MAX_BYTES ? (size_t)length : LINE_MAX_BYTES - 1;
	held[held_length++] = '\n';
}

size_t trace_length(void)
{
	return held_length;
}

void trace_forget_after(size_t length)
{
	held_length = length;
}

void trace_print(void)
{
	if (held_length > 0)
		fwrite(held, 1, held_length, stdout);
	fflush(stdout);
	held_length = 0;
}

void violation(const char *format, ...)
{
	va_list arguments;

	trace_print();
	printf("# ");
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf("\n");
	fflush(stdout);
	_exit(EXIT_VIOLATION);
}

void *must_allocate(size_t bytes)
{
	void *memory = calloc(1, bytes);

	if (!memory)
		abort();
	return memory;
}

void *must_resize(void *memory, size_t bytes)
{
	void *moved = realloc(memory, bytes);

	if (!moved)
		abort();
	return moved;
}
