#pragma once

#include "sim/base/named_values.hpp"
#include "sim/config/settings.hpp"

namespace hearsay {

/// A key of the scenario that a theorem allows. List positions are left out of `key`.
struct Feature {
    std::string key;
    /// The component types or plain values that it may have; empty for any.
    Lines values{};
};
using Features = std::vector<Feature>;

/// Allows each of `keys` under `parent`, with any value.
Features features_under(const std::string& parent, const Lines& keys);
Features operator+(Features first, const Features& second);

/// A fixed graph whose links and nodes only take time. That changes no value in a method that waits for its messages.
Features synchronous_network();

/// Decides whether a run is one that a theorem describes.
///
/// Every key of `network`, `problem` and `algorithm` must be among the allowed features, or be off: false, 0 or empty.
/// So a feature that the theorem's list does not name, such as a new one, never gets a false verdict. The keys under an
/// allowed one are allowed too, unless the list names some of them.
class Theorem {
public:
    Theorem(std::string name, const Settings& scenario, const Features& allowed);

    /// `condition` completes the phrase "it needs".
    void require(bool holds, std::string condition);
    [[nodiscard]] bool applies() const { return uncovered_.empty() && unmet_.empty(); }
    /// Notes the promise, or why it does not hold. Returns whether the theorem applies.
    bool report(const std::string& promise, NamedValues& analysis) const;

private:
    std::string name_;
    Lines uncovered_;
    Lines unmet_;
};

}  // namespace hearsay
