// Spins, sleeps and leaks under names that hold "+", ",", "]" and spaces. tests/data/listings is of
// it.
#include <cstdlib>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>
#define KEEP __attribute__((noinline))
namespace shop
{
template <class K, class V> struct Table {
	KEEP long operator[](int n) const
	{
		volatile long s = 0;
		for (int i = 0; i < n; i++)
			s = s + i;
		return s;
	}
	KEEP long operator+(int n) const
	{
		return (*this)[n] + 1;
	}
};
KEEP void leak(int size, char fill)
{
	*(volatile char *)malloc(size) = fill;
}
KEEP void rest(int, int)
{
	usleep(20000);
}
KEEP void ask(int fd)
{
	char c = 0;
	if (write(fd, &c, 1) < 0)
		abort();
}
KEEP void answer(int fd)
{
	char c;
	while (read(fd, &c, 1) > 0) {
	}
}
} // namespace shop
int main()
{
	int p[2];
	if (pipe(p))
		return 1;
	std::thread t([&] {
		prctl(PR_SET_NAME, "io worker");
		shop::answer(p[0]);
	});
	shop::Table<int, char> table;
	for (int i = 0; i < 20000; i++) {
		table + 1000000;
		shop::leak(100, 1);
		shop::rest(1, 2);
		shop::ask(p[1]);
	}
	_exit(0);
}
