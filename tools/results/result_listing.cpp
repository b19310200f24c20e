#include "sim/config/limits.hpp"
#include "sim/io/inputs.hpp"
#include "tools/results/result_folder.hpp"

namespace hearsay {
namespace {

void add_run_files(const std::filesystem::path& folder, const std::string& run_id, Lines& names) {
    const std::string place = "runs/" + run_id + "/";
    const std::string result = folder / place / "result.json";
    if (!std::filesystem::exists(result)) return;
    for (const char* name : {"result.json", "scenario.json", "curves.npy"}) names.push_back(place + name);
    const std::string text = read_file(result, limits::kFileBytes);
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder / place)) {
        const std::string name = entry.path().lexically_relative(folder);
        if (text.find(dump_json(name)) != std::string::npos) names.push_back(name);
    }
}

void add_plot_files(const std::filesystem::path& folder, Lines& names) {
    if (!std::filesystem::exists(folder / "report.html")) return;
    const std::string page = read_file(folder / "report.html", limits::kFileBytes);
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(folder / "plots", absent)) {
        const std::string name = entry.path().filename();
        const bool is_drawing = name.starts_with("topology-") && name.ends_with(".svg") &&
                                page.find(read_file(entry.path(), limits::kFileBytes)) != std::string::npos;
        if (is_drawing || offers_plot_file(page, name)) names.push_back("plots/" + name);
    }
}

}  // namespace

bool offers_plot_file(const std::string& page, const std::string& name) {
    return page.find("download=\"" + name + '"') != std::string::npos ||
           page.find("href=\"plots/" + name + '"') != std::string::npos;
}

std::set<std::filesystem::path> list_result_files(const std::filesystem::path& folder, const Manifest& manifest) {
    Lines names{"summary.json", "metrics.csv", "report.html"};
    for (const std::string& name : manifest.inputs.at("code").get<Lines>()) names.push_back("code/" + name);
    add_plot_files(folder, names);
    for (const std::vector<Point>* points : {&manifest.trials, &manifest.points}) {
        for (const Point& point : *points) {
            for (std::size_t repeat = 0; repeat < point.repeats; ++repeat)
                add_run_files(folder, point.run_id(repeat), names);
        }
    }
    std::erase_if(names, [&](const std::string& name) { return !std::filesystem::is_regular_file(folder / name); });
    return {names.begin(), names.end()};
}

}  // namespace hearsay
