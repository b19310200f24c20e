#include "tools/study/page_scenario.hpp"

#include <fmt/format.h>

#include "sim/config/inputs.hpp"
#include "sim/numeric/hash.hpp"
#include "tools/study/recipe.hpp"
#include "tools/study/text.hpp"

namespace hearsay {
namespace {

constexpr int kPageVersion = 1;
constexpr std::string_view kScenarioElement = R"(<script type="application/json" id="scenario">)";
constexpr std::uintmax_t kMostCarriedBytes = 1U << 20U;
constexpr std::size_t kMostPageBytes = std::size_t{1} << 30U;

/// The strings of a scenario and of every change to it, by whether they stand under `network`.
struct Mentions {
    void collect(const Json& value, bool is_in_network, bool keys_are_names = false) {
        if (value.is_string()) (is_in_network ? in_network : elsewhere).insert(value.get<std::string>());
        if (!value.is_structured()) return;
        for (const auto& [key, child] : value.items()) {
            const bool opens_network = !keys_are_names && (key == "network" || key.starts_with("network."));
            collect(child, is_in_network || opens_network, !keys_are_names && key == "variants");
        }
    }
    [[nodiscard]] bool is_only_in_network(const std::string& text) const {
        return in_network.contains(text) && !elsewhere.contains(text);
    }

    std::set<std::string> in_network;
    std::set<std::string> elsewhere;
};

std::optional<std::string> read_if_unchanged(const std::filesystem::path& file, const Json& hash) {
    std::error_code missing;
    if (std::filesystem::file_size(file, missing) > kMostCarriedBytes) return std::nullopt;
    std::string bytes = read_decompressed(file);
    return hash == hex(hash_text(bytes)) ? std::optional(std::move(bytes)) : std::nullopt;
}

}  // namespace

PageScenario PageScenario::of_folder(const std::filesystem::path& folder, const Json& recipe) {
    PageScenario page{recipe["scenario"]};
    Mentions mentions;
    mentions.collect(page.scenario, false);
    std::map<std::string, std::string> names;
    for (const auto& [path, hash] : recipe["files"].items()) {
        std::string name = std::filesystem::path(path).filename();
        if (page.files.contains(name) || std::ranges::count(page.needed, name) > 0)
            name = fmt::format("{}-{}", names.size(), name);
        names[path] = name;
        const auto bytes = mentions.is_only_in_network(path) ? read_if_unchanged(folder / path, hash) : std::nullopt;
        if (bytes) {
            page.files[name] = *bytes;
        } else {
            page.needed.push_back(name);
        }
    }
    change_strings(page.scenario, [&](std::string& text) {
        if (names.contains(text)) text = names[text];
    });
    // A golden trace stays behind too.
    if (page.scenario.contains("expect")) {
        for (Json& expectation : page.scenario["expect"]) expectation.erase("trace");
    }
    return page;
}

std::string PageScenario::as_html() const {
    Json carried{{"version", kPageVersion}, {"scenario", scenario}, {"files", Json::object()}};
    for (const auto& [name, bytes] : files) carried["files"][name] = to_base64(bytes);
    return fmt::format("{}{}</script>\n", kScenarioElement, script_text(carried));
}

PageScenario PageScenario::read(const std::string& path) {
    const std::string html = read_file(path, kMostPageBytes);
    const std::size_t element = html.find(kScenarioElement);
    const std::size_t start = element + kScenarioElement.size();
    const Json carried =
        element == std::string::npos ? Json() : parse_json(html.substr(start, html.find('<', start) - start), path);
    const bool is_whole = carried.contains("scenario") && carried.value("files", Json()).is_object();
    if (!is_whole) throw InputError(path + ": this page holds no scenario: give a JSON file, or a report.html");
    if (carried.value("version", Json()) != kPageVersion)
        throw InputError(path + ": a later hearsay wrote it: upgrade");
    PageScenario page{carried["scenario"]};
    for (const auto& [name, text] : carried["files"].items()) {
        if (name.find('/') != std::string::npos)
            throw InputError(path + ": a file in it has a path for a name: use the original page");
        page.files[name] = from_base64(value_text(text));
    }
    return page;
}

Json PageScenario::runnable() const {
    Json changed = scenario;
    change_strings(changed, [&](std::string& text) {
        if (files.contains(text)) text.insert(0, kMemoryPrefix);
    });
    return changed;
}

}  // namespace hearsay
