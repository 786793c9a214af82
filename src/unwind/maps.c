#include "unwind/maps.h"

#include <inttypes.h>
#include <limits.h>

#include "base/memstream.h"
#include "unwind/proc.h"

static bool visit_line(const char *line, pl_mapping_visitor *visit, void *data)
{
	struct pl_mapping mapping;
	char permissions[5];
	uint64_t end;
	int path = 0;

	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*x:%*x %" SCNu64 " %n",
		   &mapping.start, &end, permissions, &mapping.offset, &mapping.inode,
		   &path) != 5 ||
	    !path || end <= mapping.start)
		return true;
	mapping.size = end - mapping.start;
	mapping.path = line + path;
	return visit(&mapping, strchr(permissions, 'x'), data);
}

void pl_parse_maps(const char *text, size_t size, pl_mapping_visitor *visit, void *data)
{
	char line[PATH_MAX + 128];

	for (size_t at = 0, length; at < size; at += length + 1) {
		const char *newline = memchr(text + at, '\n', size - at);

		length = newline ? (size_t)(newline - text) - at : size - at;
		if (length >= sizeof(line))
			continue;
		memcpy(line, text + at, length);
		line[length] = '\0';
		if (!visit_line(line, visit, data))
			return;
	}
}

void pl_each_mapping(pid_t tid, pl_mapping_visitor *visit, void *data)
{
	pl_autofclose FILE *file = pl_open_proc_file(tid, "maps");
	pl_autofree char *text = NULL;
	size_t capacity = 0;
	ssize_t size = file ? getdelim(&text, &capacity, '\0', file) : -1;

	if (size > 0)
		pl_parse_maps(text, (size_t)size, visit, data);
}
