#pragma once

#include <optional>
#include <string>

#include "models/caching/bounds/rates.hpp"

namespace hearsay {

/// A share of the part of a user's file that exactly `holders` have.
struct Claim {
    std::uint32_t user;
    UserSet holders;
    double fraction = 1;
};

/// One stream. Each member solves for all the claims in it that it lacks.
struct Group {
    std::vector<Claim> claims{};
    Numbers levels{};  ///< y(l, S): its share of each level's time
};

using Allocation = std::map<UserSet, Group>;

constexpr double kMostParts = 1e6;

/// Why the sets of users cannot be listed, if they cannot.
std::optional<std::string> too_many_parts(const Placement& placement, double limit = kMostParts);
/// The same for the messages of this allocation.
std::optional<std::string> too_large_to_list(const Settings& choice, const Placement& placement);

/// Fails if the choice does not fit the users.
void check_allocation(const Settings& choice, const Matrix& ccdf, const Placement& placement);

/// Group S carries, for each member k, the part of k's file that exactly S − k hold. None has any time yet.
Allocation plain_groups(const Shares& shares, const Matrix& ccdf);

/// The allocation that `algorithm.allocation` names.
Allocation allocate(const Settings& choice, const Matrix& ccdf, const Placement& placement);

/// The rate at which every member gets its claims in time.
double rate_of(const Allocation& allocation, const Matrix& ccdf, const Shares& shares);

/// An optimum is not unique, so runs pin theirs. A row is a message's users, as two halves of 32 bits, then its levels,
/// then each claim's user, holders and fraction.
Matrix to_rows(const Allocation& allocation);
Allocation from_rows(const Matrix& rows, std::size_t users, std::size_t levels);

}  // namespace hearsay
