#pragma once

#include <functional>
#include <optional>
#include <set>

#include "sim/config/json.hpp"

namespace hearsay {

/// The keys of a study's scenario that hold paths, as in "problem.data.path". A list's items share its key.
class PathKeys {
public:
    using Change = std::function<void(const std::string& key, std::string& path)>;

    /// Reads "path_keys" from a study's inputs or a report. If it is missing, any string may be a path.
    static PathKeys stored_in(const Json& owner);
    [[nodiscard]] Json to_json() const { return keys_ ? Json(*keys_) : Json(); }

    /// Adds the keys of a resolved scenario whose values are among `paths`.
    void learn(Json resolved, const std::set<std::string>& paths);
    /// Visits each path, also in variants, sweeps and the other changes to a scenario.
    void change_paths(Json& scenario, const Change& change) const;

private:
    std::optional<std::set<std::string>> keys_{std::in_place};
};

}  // namespace hearsay
