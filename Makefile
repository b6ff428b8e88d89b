CFLAGS ?= -O2 -g
PROJECT_FLAGS = -std=c11 -D_GNU_SOURCE -Ilib -fPIC -fvisibility=hidden -Wall -Wextra -Wconversion
LIBRARY_OBJECTS = $(patsubst %.c,build/obj/%.o,$(wildcard lib/*/*.c))
TOOLS = $(patsubst bin/%.c,build/bin/%,$(wildcard bin/*.c))

all: build/libqdeck.a $(TOOLS)

build/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CFLAGS) -MMD -c -o $@ $<

build/libqdeck.a: $(LIBRARY_OBJECTS)
	$(AR) rcs $@ $^

build/bin/%: build/obj/bin/%.o build/libqdeck.a
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -o $@ $^

-include $(LIBRARY_OBJECTS:.o=.d)
