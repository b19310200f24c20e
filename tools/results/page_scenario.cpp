#include "tools/results/page_scenario.hpp"

#include <fmt/format.h>

#include "sim/io/inputs.hpp"
#include "tools/results/used_file.hpp"
#include "tools/scenario/text.hpp"

namespace hearsay {
namespace {

constexpr int kPageVersion = 1;
constexpr std::string_view kScenarioElement = R"(<script type="application/json" id="scenario">)";
constexpr std::uintmax_t kMaxEmbeddedBytes = 1U << 20U;
constexpr std::size_t kMaxPageBytes = std::size_t{1} << 30U;

/// The paths that are used only by the network.
std::set<std::string> network_paths(Json scenario, const PathKeys& keys) {
    std::set<std::string> of_network;
    std::set<std::string> of_others;
    keys.change_paths(scenario, [&](const std::string& key, const std::string& path) {
        (key.starts_with("network.") ? of_network : of_others).insert(path);
    });
    std::erase_if(of_network, [&](const std::string& path) { return of_others.contains(path); });
    return of_network;
}

bool can_be_embedded(const UsedFile& used) {
    std::error_code missing;
    return std::filesystem::file_size(used.file, missing) <= kMaxEmbeddedBytes && used.is_unchanged();
}

}  // namespace

PageScenario PageScenario::of_folder(const std::filesystem::path& folder, const Json& inputs) {
    PageScenario page{inputs["scenario"], PathKeys::stored_in(inputs)};
    const std::set<std::string> of_network = network_paths(page.scenario, page.path_keys);
    std::map<std::string, std::string> names;
    for (const UsedFile& used : UsedFile::listed_in(inputs, folder)) {
        std::string name = used.file.filename();
        if (page.files.contains(name) || std::ranges::count(page.needed, name) > 0)
            name = fmt::format("{}-{}", names.size(), name);
        names[used.listed_path] = name;
        if (of_network.contains(used.listed_path) && can_be_embedded(used)) {
            page.files[name] = used.used_bytes();
        } else {
            page.needed.push_back(name);
        }
    }
    page.path_keys.change_paths(page.scenario, [&](const std::string&, std::string& path) {
        if (names.contains(path)) path = names[path];
    });
    // Golden traces are not embedded either.
    if (page.scenario.contains("expect")) {
        for (Json& expectation : page.scenario["expect"]) expectation.erase("trace");
    }
    return page;
}

std::string PageScenario::as_html() const {
    Json embedded{{"version", kPageVersion}, {"scenario", scenario}, {"path_keys", path_keys.to_json()}};
    embedded["files"] = Json::object();
    for (const auto& [name, bytes] : files) embedded["files"][name] = to_base64(bytes);
    return fmt::format("{}{}</script>\n", kScenarioElement, script_text(embedded));
}

PageScenario PageScenario::read(const std::string& path) {
    const std::string html = read_file(path, kMaxPageBytes);
    const std::size_t element = html.find(kScenarioElement);
    const std::size_t start = element + kScenarioElement.size();
    const Json embedded =
        element == std::string::npos ? Json() : parse_json(html.substr(start, html.find('<', start) - start), path);
    const bool is_whole = embedded.contains("scenario") && embedded.value("files", Json()).is_object();
    if (!is_whole) throw InputError(path + ": this page contains no scenario: give a JSON file, or a report.html");
    if (embedded.value("version", Json()) != kPageVersion)
        throw InputError(path + ": it was written by a newer hearsay: upgrade");
    PageScenario page{embedded["scenario"], PathKeys::stored_in(embedded)};
    for (const auto& [name, text] : embedded["files"].items()) {
        if (name.find('/') != std::string::npos)
            throw InputError(path + ": the name of an embedded file contains a path: use the original page");
        page.files[name] = from_base64(value_text(text));
    }
    return page;
}

Json PageScenario::runnable() const {
    Json changed = scenario;
    path_keys.change_paths(changed, [&](const std::string&, std::string& path) {
        if (files.contains(path)) path.insert(0, kMemoryPrefix);
    });
    return changed;
}

}  // namespace hearsay
