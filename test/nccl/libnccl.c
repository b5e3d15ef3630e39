/* SPDX-License-Identifier: BSD-2-Clause */
#include "test/nccl/libnccl.h"

#include <ctype.h>
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static char *base;
static const Elf64_Sym *symbols, *symbols_end;
static const char *names;

static void read_symbol_table(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	const Elf64_Shdr *sections;
	const Elf64_Ehdr *header;
	struct stat status;
	char *file;

	if (fd < 0 || fstat(fd, &status))
		err(1, "%s", path);
	file = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (file == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
	header = (void *)file;
	if (header->e_machine != EM_X86_64)
		errx(EXIT_SKIPPED, "the CUDA runtime can be replaced only on x86-64");
	sections = (void *)(file + header->e_shoff);
	for (size_t i = 0; i < header->e_shnum; i++) {
		if (sections[i].sh_type != SHT_SYMTAB)
			continue;
		symbols = (void *)(file + sections[i].sh_offset);
		symbols_end = (void *)(file + sections[i].sh_offset + sections[i].sh_size);
		names = file + sections[sections[i].sh_link].sh_offset;
	}
	if (!symbols)
		errx(EXIT_SKIPPED, "%s has been stripped of its symbols", path);
}

void *libnccl_symbol(const char *name)
{
	for (const Elf64_Sym *symbol = symbols; symbol < symbols_end; symbol++)
		if (!strcmp(names + symbol->st_name, name))
			return base + symbol->st_value;
	errx(1, "libnccl has no %s", name);
}

static void redirect(char *function, void *replacement)
{
	/* movabs $replacement, %r11; jmp *%r11 */
	uint8_t jump[] = { 0x49, 0xbb, [10] = 0x41, 0xff, 0xe3 };
	char *page = function - (uintptr_t)function % getpagesize();

	memcpy(jump + 2, &replacement, sizeof(replacement));
	/* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): the page has other code too */
	if (mprotect(page, function + sizeof(jump) - page, PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "cannot patch libnccl");
	memcpy(function, jump, sizeof(jump));
}

static int succeed(void)
{
	return 0;
}

static void *replacement_for(const char *name, const struct replacement *replacements)
{
	for (; replacements->name; replacements++)
		if (!strcmp(replacements->name, name))
			return replacements->function;
	return succeed;
}

int libnccl_load(const struct replacement *replacements)
{
	void *library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
	int (*get_version)(int *), version;
	struct link_map *map;

	if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map))
		errx(EXIT_SKIPPED, "no libnccl is installed: %s", dlerror());
	base = (char *)map->l_addr;
	read_symbol_table(map->l_name);
	for (const Elf64_Sym *symbol = symbols; symbol < symbols_end; symbol++) {
		const char *name = names + symbol->st_name;

		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_value &&
		    !strncmp(name, "cuda", 4) && isupper(name[4]))
			redirect(base + symbol->st_value, replacement_for(name, replacements));
	}
	get_version = libnccl_symbol("ncclGetVersion");
	get_version(&version);
	return version;
}
