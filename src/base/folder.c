#include "base/folder.h"

#include <dirent.h>

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int pl_list_folder(const char *path, pl_strings *names)
{
	pl_autofree struct dirent **entries = NULL;
	int count = scandir(path, &entries, is_visible, versionsort);
	int err = count < 0 ? -errno : 0;

	for (int i = 0; i < count; i++) {
		err = err ?: pl_strings_add(names, strdup(entries[i]->d_name));
		free(entries[i]);
	}
	return err;
}
