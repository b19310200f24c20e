#include "tools/study/digest.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <boost/math/distributions/students_t.hpp>

#include "tools/study/atomic_file.hpp"
#include "tools/study/text.hpp"

namespace hearsay {
namespace {

/// metrics.csv: run, variant, seed, round, the swept keys, then every metric that is one number.
class MetricsTable {
public:
    MetricsTable(const ResultFolder& folder, const Manifest& manifest) : file_(folder.path() / "metrics.csv") {
        for (const Point& point : manifest.points) {
            std::optional<StoredRun> run;
            for (std::size_t repeat = 0; repeat < point.repeats && !run; ++repeat) run = folder.read(point, repeat);
            for (const Json& name : run ? run->stored["columns"] : Json::array()) {
                if (name != "model" && name != "states" &&
                    std::ranges::find(columns_, name.get<std::string>()) == columns_.end())
                    columns_.push_back(name);
            }
        }
        std::string header = "run,variant,seed,round";
        for (const auto& [key, value] : manifest.points[0].parameters.items()) header += "," + csv_cell(key);
        for (const std::string& name : columns_) header += "," + name;
        file_.write(header + "\n");
    }

    void add(const StoredRun& run) {
        const Json& entry = run.entry();
        const std::string before = fmt::format("{},{},{},", value_text(entry["id"]),
                                               csv_cell(value_text(entry["variant"])), dump_json(entry["seed"]));
        std::string swept;
        for (const Json& value : entry["parameters"])
            swept += "," + (value.is_number() ? dump_json(value) : csv_cell(value_text(value)));
        const auto names = run.stored["columns"].get<Lines>();
        std::vector<std::size_t> places;
        for (const std::string& name : columns_) places.push_back(std::ranges::find(names, name) - names.begin());

        text_.clear();
        for (const Json& row : run.stored["rows"]) {
            text_ += before;
            add_number(row[0]);
            text_ += swept;
            for (const std::size_t place : places) {
                text_ += ',';
                if (place < row.size()) add_number(row[place]);
            }
            text_ += '\n';
        }
        file_.write(text_);
    }

    void commit() { file_.commit(); }

private:
    void add_number(const Json& cell) {
        if (cell.is_number()) fmt::format_to(std::back_inserter(text_), "{}", cell.get<double>());
    }

    AtomicFile file_;
    Lines columns_;
    std::string text_;
};

/// Runs may end at different rows. Curves keep the rows that all have, and then each run's last.
void add_curves(const StoredRun& run, Curves& curves) {
    const Json& rows = run.stored["rows"];
    for (std::size_t column = 0; column < run.stored["columns"].size(); ++column) {
        const auto [entry, is_new] = curves.try_emplace(run.stored["columns"][column].get<std::string>(), rows.size());
        std::vector<Average>& curve = entry->second;
        if (curve.size() > rows.size())
            curve.erase(curve.begin() + static_cast<std::ptrdiff_t>(rows.size()) - 1, curve.end() - 1);
        for (std::size_t at = 0; at < curve.size(); ++at) {
            const Json& row = at + 1 == curve.size() ? rows.back() : rows[at];
            if (column < row.size() && row[column].is_number()) curve[at].add(row[column]);
        }
    }
}

void add_finals(const Json& figures, const std::string& prefix, PointDigest& digest) {
    for (const auto& [name, value] : figures.items()) {
        if (!value.is_number()) continue;
        auto found = std::ranges::find(digest.finals, prefix + name, &std::pair<std::string, Average>::first);
        (found != digest.finals.end() ? *found : digest.finals.emplace_back(prefix + name, Average()))
            .second.add(value);
    }
}

void add_run(const StoredRun& run, bool in_detail, PointDigest& digest) {
    constexpr std::size_t kFailedCurves = 3;
    if (run.is_ok() && digest.ok == 0) digest.finals.clear();
    if (run.is_ok() || digest.ok == 0) {
        add_finals(run.entry()["metrics"], "", digest);
        add_finals(run.entry()["analysis"], "analysis.", digest);
    }
    digest.ok += run.is_ok() ? 1 : 0;
    if (++digest.present == 1 && in_detail) {
        digest.analysis = figures_from_json(run.entry()["analysis"]);
        digest.metrics = figures_from_json(run.entry()["metrics"]);
        digest.links = run.stored["links"].get<Matrix>();
    }
    if (in_detail && run.is_ok()) add_curves(run, digest.curves);
    if (in_detail && !run.is_ok() && digest.failed_curves.size() < kFailedCurves)
        add_curves(run, digest.failed_curves.emplace_back());
}

Json closing_keys(const Digest& digest) {
    Json keys = Json::object();
    if (!digest.missing.empty()) keys["missing"] = digest.missing;
    if (!digest.manifest.tuning.empty()) keys["tuning"] = digest.manifest.tuning;
    keys["expectations"] = Json::array();
    for (const Verdict& verdict : digest.verdicts)
        keys["expectations"].push_back({{"name", verdict.name}, {"passed", verdict.passed}, {"found", verdict.found}});
    return keys;
}

}  // namespace

void Average::add(double value) {
    const double offset = value - mean;
    mean += offset / static_cast<double>(++count);
    squares += offset * (value - mean);
    greatest = std::max(greatest, value);
}

double Average::margin() const {
    if (count < 2) return 0;
    const auto freedom = static_cast<double>(count - 1);
    return boost::math::quantile(boost::math::students_t(freedom), 0.975) *
           std::sqrt(squares / freedom / static_cast<double>(count));
}

Average PointDigest::final(const std::string& name) const {
    const auto found = std::ranges::find(finals, name, &std::pair<std::string, Average>::first);
    return found != finals.end() ? found->second : Average();
}

Digest gather(const ResultFolder& folder) {
    std::optional<Manifest> manifest = folder.read_manifest();
    if (!manifest)
        throw InputError(folder.path().string() + ": has no study.json: give a folder that `hearsay run` wrote");
    if (std::filesystem::exists(folder.path() / "summary.json") && !std::filesystem::exists(folder.path() / "runs"))
        throw InputError(folder.path().string() +
                         ": has no runs folder to gather, so it is left as it is: run the scenario again");
    Digest digest{folder.path(), std::move(*manifest)};
    const std::vector<Point>& points = digest.manifest.points;
    if (points.empty()) {
        for (const Point& trial : digest.manifest.trials) {
            for (std::size_t repeat = 0; repeat < trial.repeats; ++repeat) {
                if (!folder.read(trial, repeat)) digest.missing.push_back(trial.run_id(repeat));
            }
        }
        return digest;
    }

    Expectations expectations(digest.manifest);
    MetricsTable table(folder, digest.manifest);
    AtomicFile summary(folder.path() / "summary.json");
    summary.write(fmt::format(R"({{"version": {}, "name": {}, "runs": [)", kResultVersion,
                              dump_json(digest.manifest.study["name"])));
    const char* separator = "\n";
    digest.points.resize(points.size());
    for (std::size_t at = 0; at < points.size(); ++at) {
        for (std::size_t repeat = 0; repeat < points[at].repeats; ++repeat) {
            const std::optional<StoredRun> run = folder.read(points[at], repeat);
            if (!run) {
                digest.missing.push_back(points[at].run_id(repeat));
                continue;
            }
            const Json& entry = run->entry();
            summary.write(std::exchange(separator, ",\n") + dump_json(entry));
            table.add(*run);
            expectations.note(at, *run);
            add_run(*run, at < kPointsInDetail, digest.points[at]);
            if (!run->is_ok())
                digest.troubles.push_back(
                    {entry["id"], entry["status"], entry["reason"], expectations.expects(points[at], entry["status"])});
        }
        digest.points[at].finals.shrink_to_fit();
    }
    if (digest.missing.empty()) digest.verdicts = expectations.verdicts();
    summary.write("\n]," + dump_json(closing_keys(digest), 1).substr(1) + "\n");
    table.commit();
    summary.commit();
    return digest;
}

}  // namespace hearsay
