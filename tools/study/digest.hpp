#pragma once

#include <map>
#include <vector>

#include "tools/study/expectations.hpp"

namespace hearsay {

/// The mean of one number over repeats (Welford, 1962).
struct Average {
    void add(double value);
    /// Half the width of the mean's 95% confidence interval, by Student's t; 0 for one value.
    [[nodiscard]] double margin() const;
    /// The mean; for a privacy figure, known by its name, the greatest.
    [[nodiscard]] double value(std::string_view name) const {
        return count == 0 ? NAN : name.ends_with("epsilon") ? greatest : mean;
    }

    double mean = 0;
    double squares = 0;
    double greatest = -INFINITY;
    std::size_t count = 0;
};

/// By metric, then row.
using Curves = std::map<std::string, std::vector<Average>>;

/// A run that diverged or stalled.
struct Trouble {
    std::string id;
    std::string status;
    std::string reason;
    bool is_expected;
};

struct PointDigest {
    [[nodiscard]] Average final(const std::string& name) const;

    std::size_t present = 0;
    std::size_t ok = 0;
    /// Metrics and analysis.NAME, over the runs that ended well, or over all if none did.
    std::vector<std::pair<std::string, Average>> finals{};
    // Only the first kPointsInDetail points keep these:
    Curves curves{};                      ///< over the runs that ended well
    std::vector<Curves> failed_curves{};  ///< of the first few others
    Figures analysis{};                   ///< of the first run
    Figures metrics{};                    ///< likewise
    Matrix links{};
};

constexpr std::size_t kPointsInDetail = 64;

/// A whole result folder, small enough to draw.
struct Digest {
    std::filesystem::path folder;
    Manifest manifest;
    std::vector<PointDigest> points{};
    std::vector<Trouble> troubles{};
    std::vector<Verdict> verdicts{};
    Lines missing{};  ///< run ids
};

/// Reads a folder's runs one at a time, and writes summary.json and metrics.csv.
Digest gather(const ResultFolder& folder);

}  // namespace hearsay
