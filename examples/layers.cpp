// Regions in C++: which layer was each thread in? Run it with "crash" to see.
#include <perfloom.h>

#include <cmath>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

// For a name that is built at run time. PERFLOOM_SCOPE does the same for a literal.
class Region
{
      public:
	explicit Region(const std::string &name)
	{
		perfloom_region_begin(name.c_str());
	}
	~Region()
	{
		perfloom_region_end(nullptr);
	}
	Region(const Region &) = delete;
	Region &operator=(const Region &) = delete;
};

static void run_layer(int index, bool crash)
{
	Region region("layer_" + std::to_string(index));
	volatile double sum = 0;

	for (int i = 0; i < 200000 * (index + 1); i++)
		sum = sum + std::sqrt(i);
	if (crash && index == 2)
		std::abort();
}

static void train(bool crash)
{
	PERFLOOM_SCOPE("train");

	for (int step = 0; step < 10; step++) {
		PERFLOOM_SCOPE("step");

		for (int layer = 0; layer < 3; layer++)
			run_layer(layer, crash && step == 5);
	}
}

int main(int argc, char **argv)
{
	perfloom_dump_on_crash();

	std::thread other(train, false);

	train(argc > 1 && std::string(argv[1]) == "crash");
	other.join();
}
