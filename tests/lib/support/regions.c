#include "support/regions.h"

#include <sys/mman.h>

static int add_if_named(const struct perfloom_region *region, void *data)
{
	struct found *found = data;

	if (strcmp(region->name, found->name) != 0)
		return 0;
	assert_string_equal(region->events[0].name, "task-clock");
	found->count++;
	found->calls += region->calls;
	found->open += region->open;
	found->wall_ns += region->wall_ns;
	found->cpu_ns += region->events[0].total;
	found->depth = region->depth;
	found->tid = region->tid;
	return 0;
}

struct found find_region(const char *name)
{
	struct found found = { name };

	assert_ok(perfloom_regions_walk(add_if_named, &found));
	return found;
}

char *contents_of(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char *text = calloc(1, (size_t)size + 1);

	assert_int_equal(pread(fd, text, (size_t)size, 0), size);
	close(fd);
	return text;
}

char *dump_regions(void)
{
	int fd = memfd_create("dump", 0);

	assert_ok(perfloom_regions_dump(fd));
	return contents_of(fd);
}
