#include "sim/config/limits.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>

namespace hearsay::limits {

// Each line of /proc/self/cgroup is ID:CONTROLLERS:PATH. Version 2 has no controllers there.
double control_group_memory(const std::filesystem::path& root) {
    double bytes = INFINITY;
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string id, controllers, path;
         std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
        const bool is_version_1 = controllers.find("memory") != std::string::npos;
        if (!is_version_1 && !controllers.empty()) continue;
        std::filesystem::path folder = root / "sys/fs/cgroup" / controllers;
        // A limit on any group above holds too.
        for (const std::filesystem::path& name : std::filesystem::path(path)) {
            folder /= name.relative_path();
            std::ifstream file(folder / (is_version_1 ? "memory.limit_in_bytes" : "memory.max"));
            if (double limit = 0; file >> limit) bytes = std::min(bytes, limit);
        }
    }
    return bytes;
}

double memory() {
    static const double kBytes = [] {
        double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
        if (rlimit own{}; getrlimit(RLIMIT_AS, &own) == 0) bytes = std::min(bytes, static_cast<double>(own.rlim_cur));
        return std::min(bytes, control_group_memory("/"));
    }();
    return kBytes;
}

std::size_t data_bytes() { return std::min(kFileBytes, static_cast<std::size_t>(memory() / 3)); }

std::size_t unpacked_bytes(std::size_t packed) { return std::min(data_bytes(), (64U << 20U) + kExpansion * packed); }

}  // namespace hearsay::limits
