#include "models/caching/bounds/allocation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "models/caching/bounds/linear_program.hpp"
#include "sim/base/error.hpp"

namespace hearsay {
namespace {

constexpr double kMaxProgramRows = DeliveryProgram::kMaxRows;

double longest_subfile(const Group& group, const Shares& shares) {
    double longest = 0;
    for (const Subfile& subfile : group.subfiles) longest = std::max(longest, shares.at(subfile.holders));
    return longest;
}

/// Proposition 2.2, for any uncoded placement.
void allocate_by_program(Allocation& allocation, const Matrix& ccdf, const Shares& shares) {
    DeliveryProgram delivery(ccdf, allocation.size());
    for (auto& [members, group] : allocation) {
        const double unit = longest_subfile(group, shares);
        const std::size_t first = delivery.add_stream(group.levels, unit);
        for (const Subfile& subfile : group.subfiles)
            delivery.add_need(subfile.user, first, {{DeliveryProgram::kRate, shares.at(subfile.holders) / unit}});
    }
    delivery.solve();
}

/// The other users who may share a stream with a user's subfile. Under joint coding they need not cache it.
UserSet possible_partners(std::uint32_t user, UserSet holders, std::size_t users, bool is_joint) {
    const UserSet all = ~UserSet{0} >> (kMaxListedUsers - users);
    return is_joint ? all & ~only(user) : holders;
}

/// A subfile may be spread over the streams of any set of partners. Each member must receive all that it lacks.
Allocation route_parts(const Allocation& plain, const Matrix& ccdf, const Shares& shares, bool is_joint) {
    const auto scale = static_cast<double>(plain.size());
    DeliveryProgram delivery(ccdf, plain.size());
    std::map<UserSet, std::vector<std::pair<Subfile, std::size_t>>> options;
    for (const auto& [members, group] : plain) {
        for (const Subfile& subfile : group.subfiles) {
            LinearProgram::Terms row{{DeliveryProgram::kRate, 1}};
            const UserSet partners = possible_partners(subfile.user, subfile.holders, ccdf.size(), is_joint);
            for (UserSet others = partners;; others = (others - 1) & partners) {
                row.emplace_back(delivery.program.add_variables(1), -1);
                options[others | only(subfile.user)].emplace_back(subfile, row.back().first);
                if (others == 0) break;
            }
            delivery.program.add_row(row, 0);
        }
    }
    Allocation allocation;
    for (const auto& [members, subfiles] : options) {
        const std::size_t first = delivery.add_stream(allocation[members].levels, 1 / scale);
        std::map<std::uint32_t, LinearProgram::Terms> needs;
        for (const auto& [subfile, variable] : subfiles) {
            for (const std::uint32_t user : members_of(members & ~subfile.holders))
                needs[user].emplace_back(variable, scale * shares.at(subfile.holders));
        }
        for (const auto& [user, need] : needs) delivery.add_need(user, first, need);
    }
    const Numbers solution = delivery.solve();
    if (solution[DeliveryProgram::kRate] < 1e-9) return plain;  // 0 within the solver's tolerance

    std::map<std::pair<std::uint32_t, UserSet>, double> totals;
    for (const auto& [members, subfiles] : options) {
        for (const auto& [subfile, variable] : subfiles) totals[{subfile.user, subfile.holders}] += solution[variable];
    }
    for (const auto& [members, subfiles] : options) {
        for (const auto& [subfile, variable] : subfiles) {
            const double fraction = solution[variable] / totals[{subfile.user, subfile.holders}];
            if (fraction > 1e-9) allocation[members].subfiles.push_back({subfile.user, subfile.holders, fraction});
        }
    }
    std::erase_if(allocation, [](const auto& entry) { return entry.second.subfiles.empty(); });
    return allocation;
}

/// Theorem 2.1: each user's private part takes the levels where that user is relatively best, and the XOR the rest.
void allocate_for_two(Allocation& allocation, const Matrix& ccdf, const Placement& placement) {
    Order levels;
    for (std::uint32_t level = 0; level < ccdf[0].size(); ++level) {
        if (ccdf[0][level] + ccdf[1][level] > 0) levels.push_back(level);
    }
    std::ranges::stable_sort(levels, {},
                             [&](std::uint32_t level) { return ccdf[1][level] / (ccdf[0][level] + ccdf[1][level]); });
    Numbers free(ccdf[0].size(), 1);
    for (std::uint32_t user = 0; user < 2 && allocation.contains(only(user)); ++user) {
        double need = placement.miss_by_count[2] * two_user_rate(ccdf, placement);
        for (const std::uint32_t level : levels) {
            const double share =
                need > 1e-15 && ccdf[user][level] > 0 ? std::min(free[level], need / ccdf[user][level]) : 0;
            allocation[only(user)].levels[level] = share;
            free[level] -= share;
            need -= share * ccdf[user][level];
        }
        std::ranges::reverse(levels);
    }
    if (allocation.contains(only(0) | only(1))) allocation[only(0) | only(1)].levels = free;
}

/// Theorem 2.2: a group is sent within the share of its weakest member.
void allocate_degraded(Allocation& allocation, const Matrix& ccdf, const Placement& placement, const Shares& shares) {
    const Order order = degraded_order(ccdf).value();
    const Numbers needs = degraded_needs(placement, order);
    const Matrix by_user = share_levels(ccdf, needs).shares;
    for (auto& [members, group] : allocation) {
        const std::uint32_t weakest =
            *std::ranges::find_if(order, [users = members](std::uint32_t user) { return (users & only(user)) != 0; });
        group.levels = by_user[weakest];
        for (double& share : group.levels) share *= shares.at(members & ~only(weakest)) / needs[weakest];
    }
}

Allocation unicast(const Allocation& plain, const Matrix& ccdf, const Placement& placement) {
    const Matrix by_user = share_levels(ccdf, unicast_needs(placement, ccdf.size())).shares;
    Allocation allocation;
    for (const auto& [members, group] : plain) {
        for (const Subfile& subfile : group.subfiles) allocation[only(subfile.user)].subfiles.push_back(subfile);
    }
    for (auto& [members, group] : allocation) group.levels = by_user[std::countr_zero(members)];
    return allocation;
}

void allocate_as_given(Allocation& allocation, const Settings& messages, const Matrix& ccdf) {
    Numbers sums(ccdf[0].size());
    for (const Settings& message : messages.items()) {
        UserSet members = 0;
        for (const Settings& user : message["users"].items()) {
            if (user.count() >= ccdf.size()) user.fail(fmt::format("expected a user below {}", ccdf.size()));
            members |= only(user.count());
        }
        if (!allocation.contains(members))
            message["users"].fail("this placement has no message for these users: remove it");
        const Numbers given = message["shares"].numbers();
        if (given.size() != sums.size())
            message["shares"].fail(fmt::format("expected one share for each of the {} levels", sums.size()));
        for (std::size_t level = 0; level < sums.size(); ++level) {
            allocation[members].levels[level] += given[level];
            sums[level] += given[level];
            if (sums[level] > 1 + 1e-9)
                message["shares"].fail(fmt::format("the shares of level {} add up to more than 1: lower them", level));
        }
    }
}

}  // namespace

Allocation plain_groups(const Shares& shares, const Matrix& ccdf) {
    Allocation allocation;
    for (const auto& [holders, share] : shares) {
        for (std::uint32_t user = 0; user < ccdf.size(); ++user) {
            if ((holders & only(user)) != 0) continue;
            Group& group = allocation[holders | only(user)];
            group.subfiles.push_back({user, holders});
            group.levels.resize(ccdf[0].size());
        }
    }
    return allocation;
}

std::optional<std::string> too_many_parts(const Placement& placement, double limit) {
    if (placement.parts > limit)
        return fmt::format("its messages have {:.3g} parts, and at most {:.0f} can be listed", placement.parts, limit);
    if (placement.users() > kMaxListedUsers)
        return fmt::format("it has {} users, and messages can be listed for at most {}", placement.users(),
                           kMaxListedUsers);
    return std::nullopt;
}

std::optional<std::string> too_large_to_list(const Settings& choice, const Placement& placement) {
    const std::string name = allocation_name(choice);
    const bool routes = name == "regroup" || name == "joint";
    if (auto obstacle = too_many_parts(placement, routes || name == "lp" ? kMaxProgramRows : kMaxParts))
        return obstacle;
    const std::size_t users = placement.users();
    double choices = 0;
    for (const auto& [holders, share] : routes ? placement.shares() : Shares()) {
        const int partners = name == "joint" ? static_cast<int>(users) - 1 : std::popcount(holders);
        choices += std::ldexp(static_cast<double>(users - std::popcount(holders)), partners);
    }
    if (choices > kMaxProgramRows)
        return fmt::format("{} has {:.3g} choices, and at most {:.0f} can be listed", name, choices, kMaxProgramRows);
    return std::nullopt;
}

void check_allocation(const Settings& choice, const Matrix& ccdf, const Placement& placement) {
    const std::string name = allocation_name(choice);
    if (name == "two_user" && ccdf.size() != 2)
        choice.fail(fmt::format("two_user needs 2 users, and the channel has {}: use lp", ccdf.size()));
    if (name == "degraded" && !degraded_order(ccdf))
        choice.fail(
            "the users are not degraded: no order makes each at least as strong as the one before on every level. "
            "Use lp");
    if ((name == "two_user" || name == "degraded") && !placement.is_symmetric())
        choice.fail(name + " needs a central or decentralized placement: use lp, regroup or joint");
}

Allocation allocate(const Settings& choice, const Matrix& ccdf, const Placement& placement) {
    const Shares shares = placement.shares();
    Allocation allocation = plain_groups(shares, ccdf);
    if (allocation.empty()) return allocation;
    const std::string name = allocation_name(choice);
    if (name == "regroup" || name == "joint") return route_parts(allocation, ccdf, shares, name == "joint");
    if (name == "unicast") return unicast(allocation, ccdf, placement);
    if (name == "lp") allocate_by_program(allocation, ccdf, shares);
    if (name == "two_user") allocate_for_two(allocation, ccdf, placement);
    if (name == "degraded") allocate_degraded(allocation, ccdf, placement, shares);
    if (name == "worst_user") {
        for (auto& [members, group] : allocation)
            std::ranges::fill(group.levels, longest_subfile(group, shares) / placement.load);
    }
    if (choice.is_list()) allocate_as_given(allocation, choice, ccdf);
    return allocation;
}

double rate_of(const Allocation& allocation, const Matrix& ccdf, const Shares& shares) {
    double rate = INFINITY;
    for (const auto& [members, group] : allocation) {
        std::map<std::uint32_t, double> needs;
        UserSet served = 0;
        for (const Subfile& subfile : group.subfiles) served |= only(subfile.user);
        for (const Subfile& subfile : group.subfiles) {
            for (const std::uint32_t user : members_of(served & ~subfile.holders))
                needs[user] += subfile.fraction * shares.at(subfile.holders);
        }
        for (const auto& [user, need] : needs) {
            // Below the solver's tolerance a part is less than a symbol of any file.
            if (need > 1e-9)
                rate = std::min(
                    rate, std::inner_product(group.levels.begin(), group.levels.end(), ccdf[user].begin(), 0.0) / need);
        }
    }
    return rate;
}

Matrix to_rows(const Allocation& allocation) {
    Matrix rows;
    for (const auto& [members, group] : allocation) {
        Numbers& row = rows.emplace_back(Numbers{high_half(members), low_half(members)});
        row.insert(row.end(), group.levels.begin(), group.levels.end());
        for (const Subfile& subfile : group.subfiles)
            row.insert(row.end(), {static_cast<double>(subfile.user), high_half(subfile.holders),
                                   low_half(subfile.holders), subfile.fraction});
    }
    return rows;
}

Allocation from_rows(const Matrix& rows, std::size_t users, std::size_t levels) {
    const auto require = [](bool holds) {
        if (!holds) throw InputError("the pinned allocation does not fit this scenario: record it again");
    };
    Allocation allocation;
    for (const Numbers& row : rows) {
        require(row.size() >= 2 + levels && (row.size() - 2 - levels) % 4 == 0 &&
                std::ranges::all_of(row, [](double value) { return value >= 0 && value < 0x1p32; }));
        const auto set_at = [&](std::size_t at) {
            return static_cast<UserSet>(row[at]) << 32U | static_cast<UserSet>(row[at + 1]);
        };
        Group& group = allocation[set_at(0)];
        group.levels.assign(row.begin() + 2, row.begin() + 2 + static_cast<std::ptrdiff_t>(levels));
        for (std::size_t at = 2 + levels; at < row.size(); at += 4) {
            const Subfile& subfile =
                group.subfiles.emplace_back(Subfile{static_cast<std::uint32_t>(row[at]), set_at(at + 1), row[at + 3]});
            require(subfile.user < users && (set_at(0) & ~subfile.holders & only(subfile.user)) != 0);
        }
    }
    return allocation;
}

}  // namespace hearsay
