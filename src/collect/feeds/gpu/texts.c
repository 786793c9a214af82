/* Gives ids to the channel's texts: the names of kernels, devices, calls and counters, and notes.
 */
#include <stdio.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "collect/feeds/gpu/state.h"
#include "symbols/demangle.h"

static void write_device(struct pl_run *run, uint32_t id, uint8_t backend, const char *text)
{
	static const char *const backends[PL_NR_BACKENDS] = { "opencl", "cuda", "hip" };
	const char *end = strchrnul(text, '\n');
	struct utsname system;
	char name[512];

	uname(&system);
	snprintf(name, sizeof(name), "%.*s", (int)(end - text), text);
	pl_writer_put(run->writer,
		      PL_ROW(device, &(pl_device_row){ id, backends[backend], name, end + !!*end,
						       system.nodename }));
}

static void write_text(struct pl_gpu_state *self, enum pl_gpu_text_kind kind, uint32_t id,
		       uint8_t backend)
{
	struct pl_run *run = self->feed.run;
	const char *text = pl_names_text(&self->texts[kind], id);
	pl_autofree char *demangled = kind == PL_TEXT_KERNEL ? pl_demangle(text) : NULL;

	if (kind == PL_TEXT_KERNEL)
		pl_writer_put(run->writer,
			      PL_ROW(kernel, &(pl_kernel_row){ id, demangled ?: text, text }));
	else if (kind == PL_TEXT_DEVICE)
		write_device(run, id, backend, text + 1);
	else if (kind == PL_TEXT_COUNTER)
		pl_writer_put(run->writer, PL_ROW(gpu_counter, &(pl_gpu_counter_row){ id, text }));
	else if (kind == PL_TEXT_NOTE)
		pl_run_note(run, "gpu", "%s", text);
}

int pl_gpu_text_id(struct pl_gpu_state *self, enum pl_gpu_text_kind kind, const char *text,
		   uint8_t backend)
{
	size_t known = pl_names_count(&self->texts[kind]);
	uint32_t id = pl_names_add(&self->texts[kind], text, strlen(text));

	if (!id || (kind == PL_TEXT_COUNTER && id > PL_MAX_DISPATCH_COUNTERS))
		return id ? 0 : -ENOMEM;
	if (id > known)
		write_text(self, kind, id, backend);
	return (int)id;
}

int pl_gpu_text_id_at(struct pl_gpu_state *self, enum pl_gpu_text_kind kind, uint64_t offset,
		      uint8_t backend)
{
	struct text_id *known = pl_map_get(&self->text_ids, { offset, kind, backend });

	if (!known || known->id)
		return known ? (int)known->id : -ENOMEM;

	const struct pl_text *head = pl_cursor_take(&self->cursor, offset, sizeof(*head));
	size_t length = head ? pl_min(READ_ONCE(head->length), PL_MAX_TEXT) : 0;
	const char *bytes =
		length ? pl_cursor_take(&self->cursor, offset + sizeof(*head), length) : NULL;
	pl_autofree char *text = calloc(1, length + 2);

	if (!text)
		return pl_fail_memory();
	/*
	 * Two back ends can have devices of one name, so a device's text starts with its back end.
	 */
	*text = (char)('0' + backend);
	if (bytes)
		memcpy(text + 1, bytes, length);

	int id = pl_gpu_text_id(self, kind, text + (kind != PL_TEXT_DEVICE), backend);

	known->id = id < 0 ? 0 : (uint32_t)id;
	return id;
}
