#include "sim/config/limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace hearsay::limits {

double memory() {
    static const double kBytes = [] {
        double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
        if (rlimit own{}; getrlimit(RLIMIT_AS, &own) == 0) bytes = std::min(bytes, static_cast<double>(own.rlim_cur));
        if (double group = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> group) bytes = std::min(bytes, group);
        return bytes;
    }();
    return kBytes;
}

}  // namespace hearsay::limits
