#include "models/caching/delivery_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sim/core/error.hpp"
#include "sim/numeric/hash.hpp"

namespace hearsay {
namespace {

/// Deals each piece out among the claims on it, so that every symbol goes to exactly one.
class Dealer {
public:
    Dealer(const PlanInputs& inputs, const std::vector<std::uint32_t>& demands)
        : sizes_(inputs.sizes), demands_(demands) {
        for (const auto& [members, group] : inputs.allocation) {
            for (const Claim& claim : group.claims) ++pieces_[{claim.user, claim.holders}].claims_left;
        }
        for (std::uint32_t user = 0; user < demands.size(); ++user) {
            for (const auto& [holders, size] : sizes_[demands[user]]) {
                if ((holders & only(user)) == 0 && !pieces_.contains({user, holders}))
                    throw InputError("the pinned allocation does not fit this placement: record it again");
            }
        }
    }

    /// The members' portions, the longest first.
    std::vector<Portion> deal(const Group& group) {
        std::map<std::uint32_t, Portion> by_user;
        for (const Claim& claim : group.claims) {
            const auto size = sizes_[demands_[claim.user]].find(claim.holders);
            if (size == sizes_[demands_[claim.user]].end()) continue;
            Progress& piece = pieces_[{claim.user, claim.holders}];
            piece.fraction = --piece.claims_left == 0 ? 1 : std::min(1.0, piece.fraction + claim.fraction);
            const std::size_t first =
                std::exchange(piece.end, static_cast<std::size_t>(piece.fraction * static_cast<double>(size->second)));
            if (piece.end == first) continue;
            Portion& portion = by_user.try_emplace(claim.user, Portion{claim.user, demands_[claim.user]}).first->second;
            portion.segments.push_back({claim.holders, first, piece.end - first});
            portion.symbols += piece.end - first;
        }
        std::vector<Portion> portions;
        portions.reserve(by_user.size());
        for (auto& [user, portion] : by_user) portions.push_back(std::move(portion));
        std::ranges::stable_sort(portions, std::greater(), &Portion::symbols);
        return portions;
    }

private:
    struct Progress {
        std::size_t claims_left = 0;
        double fraction = 0;
        std::size_t end = 0;
    };

    const PieceSizes& sizes_;
    const std::vector<std::uint32_t>& demands_;
    std::map<std::pair<std::uint32_t, UserSet>, Progress> pieces_;
};

template <class Visit>
void for_each_portion(const Multicast& message, Visit visit) {
    for (const Strand& strand : message.strands) {
        for (const Portion& portion : strand.portions) visit(portion.user, static_cast<double>(strand.code.symbols()));
    }
}

/// The allocation is for infinite files. A part that rounding has made far longer than its share gets more of the
/// first level, and time that nobody needs is spread over the messages.
void fit_to_finite_files(DeliveryPlan& plan, const PlanInputs& inputs) {
    const bool has_rate = std::isfinite(inputs.nominal_uses) && inputs.nominal_uses > 0;
    const double uses = has_rate ? inputs.nominal_uses : 1;
    Numbers sums(inputs.ccdf[0].size());
    for (Multicast& message : plan.messages) {
        if (!has_rate) std::ranges::fill(message.levels, 0);
        for_each_portion(message, [&](std::uint32_t user, double symbols) {
            const double heard = reception(message, inputs.ccdf[user]);
            if (heard * uses < symbols / 2 && inputs.ccdf[user][0] > 0)
                message.levels[0] += (symbols / uses - heard) / inputs.ccdf[user][0];
        });
        std::ranges::transform(sums, message.levels, sums.begin(), std::plus());
    }
    for (Multicast& message : plan.messages) {
        std::ranges::transform(message.levels, sums, message.levels.begin(),
                               [](double share, double sum) { return sum > 0 ? share / sum : 0; });
    }
}

}  // namespace

Bytes Strand::combine(const Pieces& pieces, std::uint32_t without) const {
    Bytes sum(code.symbols() * code.symbol_bytes());
    for (const Portion& portion : portions) {
        if (portion.user == without) continue;
        std::uint8_t* out = sum.data();
        for (const Segment& segment : portion.segments) {
            const std::uint8_t* in =
                pieces[portion.file].at(segment.holders)->data() + segment.first * code.symbol_bytes();
            out = std::transform(in, in + segment.count * code.symbol_bytes(), out, out, std::bit_xor());
        }
    }
    return sum;
}

double reception(const Multicast& message, const Numbers& ccdf) {
    return std::inner_product(ccdf.begin(), ccdf.end(), message.levels.begin(), 0.0);
}

DeliveryPlan plan_delivery(const PlanInputs& inputs, const std::vector<std::uint32_t>& demands) {
    DeliveryPlan plan;
    Dealer dealer(inputs, demands);
    for (const auto& [members, group] : inputs.allocation) {
        std::vector<Strand> strands;
        for (Portion& portion : dealer.deal(group)) {
            if (strands.empty() || portion.symbols + 1 + portion.symbols / 2000 < strands.back().code.symbols()) {
                strands.push_back({RatelessCode(portion.symbols, inputs.symbol_bytes,
                                                hash_words({inputs.seed, members, strands.size()})),
                                   {}});
            }
            strands.back().portions.push_back(std::move(portion));
        }
        if (!strands.empty()) plan.messages.push_back({members, group.levels, std::move(strands)});
    }
    if (!inputs.is_as_given) fit_to_finite_files(plan, inputs);
    return plan;
}

}  // namespace hearsay
