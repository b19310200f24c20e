#pragma once

#include "models/privacy/composition/sampled_accountant.hpp"
#include "models/privacy/mechanisms/audit.hpp"
#include "sim/config/settings.hpp"

namespace hearsay {

enum class Adversary : std::uint8_t { eavesdropper, curious_node, models };

/// The parsed key `privacy` of an algorithm, independent of the mechanism.
struct PrivacyTerms {
    explicit PrivacyTerms(const Settings& privacy);

    /// Fails with this reason if one of these keys is given.
    void refuse(std::initializer_list<const char*> keys, std::string_view reason) const;
    [[nodiscard]] bool asks_for_sampling(std::string_view kind) const;
    /// The key `multiplier`, or else the smallest one at which `epsilon_at` is within `epsilon`.
    [[nodiscard]] double multiplier(const std::function<double(double)>& epsilon_at) const;
    [[nodiscard]] SampledNoise at_multiplier(double multiplier) const;
    /// The noise's scale at multiplier 1, on a vector that the unit can move by an L2 distance of 1.
    [[nodiscard]] double unit_scale(std::size_t dimension) const;

    Settings key;
    bool is_gaussian;
    double clip;
    double delta;
    bool replaces = true;  ///< or else neighbouring sets differ by one more unit
    PrivacyUnit unit = PrivacyUnit::sample;
    Adversary observer = Adversary::eavesdropper;
};

/// The text that is reported with an epsilon.
struct Guarantee {
    std::string accountant;
    std::string method;       ///< ends the sentence "Accountant: …, for"
    std::string condition{};  ///< an assumption on the replacement unit
    Lines inferred{};         ///< properties inferred from the private rows
};

/// States the unit, the adjacency, the observer and the assumptions that all mechanisms share.
void describe_guarantee(const PrivacyTerms& terms, const Guarantee& guarantee, NamedValues& analysis);

}  // namespace hearsay
