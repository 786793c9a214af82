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

#define CODE_SIZE 32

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

static FILE *open_dump(void)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	FILE *dump = fopen(path, "w+");

	CHECK(dump && fwrite(header, sizeof(header), 1, dump) && !fflush(dump));
	CHECK(mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED);
	return dump;
}

/* The code is loaded elsewhere and then moved. Its name has at most 7 letters. */
static void write_dump(FILE *dump, uintptr_t code, size_t size, const char *name)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	struct dump_record load = { 0, sizeof(load), now, .words = { 0, 4096, size, now } },
			   move = { 1, sizeof(move), now, .words = { 0, 4096, code, size, now } };

	snprintf((char *)&load.words[4], sizeof(load.words[4]), "%s", name);
	CHECK(fwrite(&load, sizeof(load), 1, dump) && fwrite(&move, sizeof(move), 1, dump));
}

static FILE *open_map(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	puts(path);
	return fopen(path, "w");
}

/* Puts a loop at the start of the page. Loops of different lengths have different bytes. */
static void emit_loop(char *page, uint8_t length)
{
#if defined(__x86_64__)
	/* mov $(length << 16), %eax; 1: dec %eax; jnz 1b; ret; and the length again */
	const uint8_t loop[] = { 0xb8, 0, 0, length, 0, 0xff, 0xc8, 0x75, 0xfc, 0xc3, length };
#else
	/* mov x0, length << 16; 1: subs x0, x0, 1; b.ne 1b; ret; and the length again */
	const uint32_t loop[] = { 0xd2a00000 | (uint32_t)length << 5, 0xf1000400, 0x54ffffe1,
				  0xd65f03c0, length };
#endif
	CHECK(!mprotect(page, CODE_SIZE, PROT_READ | PROT_WRITE));
	memcpy(page, loop, sizeof(loop));
	__builtin___clear_cache(page, page + sizeof(loop));
	CHECK(!mprotect(page, CODE_SIZE, PROT_READ | PROT_EXEC));
}

static FRAME void repeat(function *code)
{
	uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)ms * 1000000;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		code();
}

static long count_collector_sleeps(void)
{
	char text[128];
	long count = -1;

	snprintf(text, sizeof(text), "/proc/%d/status", getppid());

	FILE *status = fopen(text, "r");

	CHECK(status);
	while (fgets(text, sizeof(text), status))
		if (strstr(text, "voluntary_ctxt_switches:") == text)
			count = strtol(strchr(text, ':') + 1, NULL, 10);
	CHECK(!fclose(status) && count >= 0);
	return count;
}

/* Lets the collector catch up before the code is replaced, however busy the machine is. */
static FRAME void run_first(function *code)
{
	repeat(code);
	usleep(200000);
	for (long enough = count_collector_sleeps() + 5; count_collector_sleeps() < enough;)
		usleep(10000);
}

/*
 * The scene's words choose: a "dump" or a map; "reused", where other code has had the address
 * first; "buffered", where the names reach the file only at the end; and "old", where the map has
 * the time of one that an earlier process with this pid has left.
 */
static FRAME void jit(const char *scene)
{
	bool is_dump = strstr(scene, "dump"), is_buffered = strstr(scene, "buffered");
	char *page = mmap(NULL, CODE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	FILE *names = is_dump ? open_dump() : open_map();

	CHECK(page != MAP_FAILED && names);
	for (int turn = !strstr(scene, "reused"); turn < 2; turn++) {
		const char *name = !turn ? "first" : is_dump ? "dumped" : "mapped";

		emit_loop(page, is_buffered && turn ? 4 : 3);
		if (is_dump)
			write_dump(names, (uintptr_t)page, CODE_SIZE, name);
		else
			fprintf(names, "%zx %x %s\n", (uintptr_t)page, CODE_SIZE, name);
		CHECK(is_buffered || !fflush(names));
		if (strstr(scene, "old"))
			CHECK(!futimens(fileno(names), (struct timespec[]){ { 1000 }, { 1000 } }));
		(turn ? repeat : run_first)((function *)page);
	}
	/* Half a record, as from a JIT that is killed. */
	CHECK(!is_dump || fwrite(&(struct dump_record){ 0, sizeof(struct dump_record) },
				 sizeof(struct dump_record) / 2, 1, names));
	CHECK(!fclose(names));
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
