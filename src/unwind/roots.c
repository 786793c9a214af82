#include "unwind/roots.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/usage.h"

const char *pl_roots_pin(struct pl_roots *roots, pid_t pid)
{
	char of_mounts[32], of_root[32];
	struct stat mounts, folder;

	snprintf(of_mounts, sizeof(of_mounts), "/proc/%d/ns/mnt", pid);
	snprintf(of_root, sizeof(of_root), "/proc/%d/root", pid);
	if (stat(of_mounts, &mounts) != 0 || mounts.st_ino == pl_own_namespace("mnt") ||
	    stat(of_root, &folder) != 0)
		return NULL;
	for (struct pl_root *root = roots->items; root < roots->items + roots->count; root++)
		if (root->mounts == mounts.st_ino && root->device == folder.st_dev &&
		    root->inode == folder.st_ino)
			return root->path;
	if (roots->count == PL_MOST_ROOTS)
		return NULL;

	struct pl_root *root = &roots->items[roots->count++];

	*root = (struct pl_root){ mounts.st_ino, folder.st_dev, folder.st_ino,
				  open(of_mounts, O_RDONLY | O_CLOEXEC),
				  open(of_root, O_PATH | O_CLOEXEC) };
	/* By our pid, since the child that reads DWARF closes its descriptors. */
	snprintf(root->path, sizeof(root->path), "/proc/%d/fd/%d", getpid(), root->fd);
	return root->path;
}

void pl_roots_free(struct pl_roots *roots)
{
	while (roots->count) {
		pl_close_at_exit(&roots->items[--roots->count].fd);
		pl_close_at_exit(&roots->items[roots->count].mounts_fd);
	}
}
