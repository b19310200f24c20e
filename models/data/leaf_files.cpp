#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/data/data_files.hpp"
#include "sim/base/interruption.hpp"
#include "sim/config/limits.hpp"

namespace hearsay {
namespace {

template <class Real>
void append_user(const nlohmann::json& samples, std::uint32_t owner, const std::string& place, Dataset<Real>& dataset) {
    constexpr std::size_t kSide = 28;  // of FEMNIST
    const nlohmann::json& rows = samples.at("x");
    const nlohmann::json& labels = samples.at("y");
    if (!rows.is_array() || !labels.is_array() || rows.size() != labels.size())
        refuse_file(place, "expected lists x and y of equal length");
    for (std::size_t at = 0; at < rows.size(); ++at) {
        const nlohmann::json& row = rows[at];
        const bool is_numeric = row.is_array() && !row.empty() &&
                                std::all_of(row.begin(), row.end(), std::mem_fn(&nlohmann::json::is_number));
        if (!is_numeric || !labels[at].is_number()) {
            const char* remedy = "convert text and file names to numbers first";
            refuse_file(place, fmt::format("sample {} is not a list of numbers with a numeric label: {}", at, remedy));
        }
        if (dataset.rows() == 0)
            dataset.shape = row.size() == kSide * kSide ? ImageShape{1, kSide, kSide} : ImageShape{1, 1, row.size()};
        if (row.size() != dataset.features())
            refuse_file(
                place,
                fmt::format(
                    "sample {} has {} features, and the first had {}: give all samples the same number of features", at,
                    row.size(), dataset.features()));
        for (const nlohmann::json& value : row) {
            if (!std::isfinite(dataset.values.emplace_back(value.get<Real>())))
                refuse_file(place, "a value is too large for float32: scale it, or use float64");
        }
        dataset.labels.push_back(labels[at].get<double>());
        dataset.owners.push_back(owner);
    }
}

}  // namespace

template <class Real>
void append_leaf(std::string_view text, const std::string& file, std::map<std::string, std::uint32_t>& users,
                 Dataset<Real>& dataset) {
    // A value takes at least two bytes of text, and 16 once it is parsed.
    if (10 * static_cast<double>(text.size()) > limits::memory())
        refuse_file(file, "is too large to parse in the available memory: split it by users");
    const auto watch_depth = [&](int depth, nlohmann::json::parse_event_t event, const nlohmann::json& /*value*/) {
        if (depth > static_cast<int>(limits::kNesting))
            refuse_file(file, fmt::format("is nested more than {} deep", limits::kNesting));
        if (event == nlohmann::json::parse_event_t::key) check_interruption();
        return true;
    };
    try {
        const nlohmann::json document = nlohmann::json::parse(text, watch_depth);
        for (const nlohmann::json& user : document.at("users")) {
            const std::string name = user.is_string() ? user.get<std::string>() : user.dump();
            const std::uint32_t owner = users.emplace(name, users.size()).first->second;
            if (owner == dataset.owner_names.size()) dataset.owner_names.push_back(name);
            append_user(document.at("user_data").at(name), owner, fmt::format("{}: user {:.40}", file, name), dataset);
        }
    } catch (const nlohmann::json::exception& error) {
        const char* layout = R"(LEAF's JSON, with "users" and each one's x and y under "user_data")";
        refuse_file(file, fmt::format("expected {} ({:.200})", layout, error.what()));
    }
}

template void append_leaf(std::string_view, const std::string&, std::map<std::string, std::uint32_t>&, Dataset<float>&);
template void append_leaf(std::string_view, const std::string&, std::map<std::string, std::uint32_t>&,
                          Dataset<double>&);

}  // namespace hearsay
