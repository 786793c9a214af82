/* Code that its path does not lead to: hidden_code SCENE MILLISECONDS [LIBRARY] */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "work.h"

typedef void function(void);
typedef void caller(function *callee);

static int ms;

static FRAME void work(void)
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)ms * 1000000;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 200000; i++)
			__asm__ volatile("");
}

static caller *load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	CHECK(library && dlsym(library, "exported"));
	return (caller *)dlsym(library, "exported");
}

static void copy(const char *path, int to)
{
	int from = open(path, O_RDONLY);

	CHECK(from >= 0 && to >= 0 && sendfile(to, from, NULL, 1 << 24) > 0 && !close(from));
}

/* The collector is stopped meanwhile, so that it is sure to come too late. */
static caller *load_and_remove(const char *path, const char *scene)
{
	bool is_in_memory = strstr(scene, "memfd");
	int fd = is_in_memory ? memfd_create("plugin", 0) : creat("unpacked.so", 0755);
	char name[32] = "./unpacked.so";

	copy(path, fd);
	if (is_in_memory)
		snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	CHECK(!kill(getppid(), SIGSTOP));

	caller *exported = load(name);

	CHECK(is_in_memory || !unlink(name));
	CHECK(strcmp(scene, "open_memfd") == 0 || !close(fd));
	if (strcmp(scene, "reinstalled") == 0)
		copy(path, creat(name, 0755));
	if (strcmp(scene, "replaced") == 0)
		copy("/proc/self/exe", creat(name, 0755));
	CHECK(!kill(getppid(), SIGCONT));
	return exported;
}

/* As for huge pages: puts an anonymous copy in the place of the segment that holds `code`. */
static int move_segment(struct dl_phdr_info *module, size_t size, void *code)
{
	uintptr_t page = (uintptr_t)getpagesize();

	for (const ElfW(Phdr) *segment = module->dlpi_phdr;
	     segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
		uintptr_t start = module->dlpi_addr + segment->p_vaddr;
		size_t length = segment->p_memsz + start % page;

		if (segment->p_type != PT_LOAD || (uintptr_t)code - start >= segment->p_memsz)
			continue;

		char *place = (char *)(start - start % page);
		char *copy = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				  -1, 0);

		CHECK(copy != MAP_FAILED);
		memcpy(copy, place, length);
		CHECK(mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
		__builtin___clear_cache(place, place + length);
		CHECK(!mprotect(place, length, PROT_READ | PROT_EXEC));
	}
	return 0;
}

struct dump_record {
	uint32_t kind, size;
	uint64_t time;
	uint32_t pid, tid;
	uint64_t words[5];
};

/* Writes a jitdump file, in which the code is loaded elsewhere and then moved. */
static void write_dump(uintptr_t code, size_t size)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	struct dump_record load = { 0, sizeof(load), .words = { 0, 4096, size, 7 } },
			   move = { 1, sizeof(move), .words = { 0, 4096, code, size, 7 } };
	char path[32];

	memcpy(&load.words[4], "dumped", sizeof("dumped"));
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");

	CHECK(dump && fwrite(header, sizeof(header), 1, dump) && !fflush(dump));
	CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED);
	CHECK(fwrite(&load, sizeof(load), 1, dump) && fwrite(&move, sizeof(move), 1, dump));
	CHECK(fwrite(&load, sizeof(load) / 2, 1, dump) && !fclose(dump));
}

/* With an old time, the map is one that an earlier process with this pid has left. */
static void write_map(uintptr_t code, size_t size, bool is_old)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	puts(path);

	FILE *map = fopen(path, "w");

	CHECK(map && fprintf(map, "%zx %zx mapped\n", code, size) > 0 && !fflush(map));
	CHECK(!is_old || !futimens(fileno(map), (struct timespec[]){ { 1000 }, { 1000 } }));
	CHECK(!fclose(map));
}

static FRAME void jit(const char *scene)
{
#if defined(__x86_64__)
	/* mov $200000, %eax; 1: dec %eax; jnz 1b; ret */
	static const uint8_t loop[] = { 0xb8, 0x40, 0x0d, 3, 0, 0xff, 0xc8, 0x75, 0xfc, 0xc3 };
#else
	/* mov x0, 0x30000; 1: subs x0, x0, 1; b.ne 1b; ret */
	static const uint32_t loop[] = { 0xd2a00060, 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#endif
	char *code = mmap(NULL, sizeof(loop), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)ms * 1000000;

	CHECK(code != MAP_FAILED);
	memcpy(code, loop, sizeof(loop));
	__builtin___clear_cache(code, code + sizeof(loop));
	CHECK(!mprotect(code, sizeof(loop), PROT_READ | PROT_EXEC));
	if (strcmp(scene, "jit_dump") == 0)
		write_dump((uintptr_t)code, sizeof(loop));
	else
		write_map((uintptr_t)code, sizeof(loop), strcmp(scene, "jit_old_map") == 0);
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		((function *)code)();
}

int main(int argc, char **argv)
{
	CHECK(argc >= 3);
	ms = number(argv[2]);
	if (argc == 3) {
		jit(argv[1]);
		return 0;
	}

	bool is_moved = strcmp(argv[1], "moved") == 0;
	caller *exported = is_moved ? load(argv[3]) : load_and_remove(argv[3], argv[1]);

	if (is_moved)
		dl_iterate_phdr(move_segment, (void *)exported);
	exported(work);
	return 0;
}
