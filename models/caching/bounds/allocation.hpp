#pragma once

#include <optional>
#include <string>

#include "models/caching/bounds/rates.hpp"

namespace hearsay {

/// A fraction of the part of a user's file that exactly `holders` cache.
struct Subfile {
    std::uint32_t user;
    UserSet holders;
    double fraction = 1;
};

/// One stream. Each member decodes all of its subfiles that the member lacks.
struct Group {
    std::vector<Subfile> subfiles{};
    Numbers levels{};  ///< y(l, S): its share of each level's time
};

using Allocation = std::map<UserSet, Group>;

constexpr double kMaxParts = 1e6;

/// The scheme that `algorithm.allocation` names; empty if it is a list of shares.
inline std::string allocation_name(const Settings& choice) { return choice.is_text() ? choice.text() : ""; }

/// Why the sets of users cannot be listed, if they cannot.
std::optional<std::string> too_many_parts(const Placement& placement, double limit = kMaxParts);
/// Why the messages of this allocation cannot be listed, if they cannot.
std::optional<std::string> too_large_to_list(const Settings& choice, const Placement& placement);

/// Fails if the choice does not fit the users.
void check_allocation(const Settings& choice, const Matrix& ccdf, const Placement& placement);

/// Group S carries, for each member k, the part of k's file that exactly S − k hold. None has any time yet.
Allocation plain_groups(const Shares& shares, const Matrix& ccdf);

/// The allocation that `algorithm.allocation` names.
Allocation allocate(const Settings& choice, const Matrix& ccdf, const Placement& placement);

/// The maximum rate at which every member receives its subfiles in time.
double rate_of(const Allocation& allocation, const Matrix& ccdf, const Shares& shares);

/// An optimum is not unique, so runs pin theirs. A row is a message's users, as two halves of 32 bits, then its levels,
/// then each subfile's user, holders and fraction.
Matrix to_rows(const Allocation& allocation);
Allocation from_rows(const Matrix& rows, std::size_t users, std::size_t levels);

}  // namespace hearsay
