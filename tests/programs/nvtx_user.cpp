// Marked with NVTX's own headers, and not linked with perfloom.
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvtx3.hpp>

#include <thread>

#include "work.h"

struct solver {
	static constexpr const char *name = "solver";
};

struct kept {
	static constexpr const char *message = "registered";
};

int main()
{
	nvtxRangeId_t range = nvtxRangeStartA("across threads");

	nvtxRangePop();
	nvtxRangePushA("plain");
	nvtxRangePushW(L"wide \u4e16");
	nvtxRangePop();
	{
		nvtx3::scoped_range scoped{ "scoped" };
		nvtx3::scoped_range_in<solver> inner{
			nvtx3::registered_string_in<solver>::get<kept>()
		};

		burn_ms(20);
	}
	nvtxMarkA("ignored");
	nvtxRangePop();
	std::thread([range] { nvtxRangeEnd(range); }).join();
}
