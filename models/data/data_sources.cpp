#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "models/data/array_rows.hpp"
#include "models/data/data_files.hpp"
#include "models/data/data_folders.hpp"
#include "sim/config/limits.hpp"
#include "sim/config/units.hpp"
#include "sim/io/archives.hpp"
#include "sim/io/table_head.hpp"
#include "sim/numeric/random.hpp"

namespace hearsay {
namespace {

using ArrayParser = Array (*)(std::string_view, const std::string&);

template <class Real>
std::shared_ptr<const Dataset<Real>> load_once(RunContext& context, const std::string& name,
                                               const std::function<Dataset<Real>()>& load) {
    return context.inputs.shared<Dataset<Real>>(fmt::format("data {} {}", sizeof(Real), name), load);
}

template <class Real>
Data<Real> first_rows(const Settings& settings, const std::string& file, Data<Real> data) {
    data.file = file;
    data.rows = settings["samples"] ? settings["samples"].count() : data.train->rows();
    if (data.rows > data.train->rows())
        settings["samples"].fail(fmt::format("the data has only {} rows: use at most that many", data.train->rows()));
    return data;
}

/// Reads one file of features, which `key` names, and one of labels.
template <class Real>
Data<Real> from_arrays(const Settings& settings, RunContext& context, const char* key, ArrayParser parser) {
    const std::string path = settings[key].text();
    const auto load = [&] {
        Array features = context.inputs.parse(settings[key], parser);
        const Array labels = context.inputs.parse(settings["labels"], parser);
        const bool are_images = parser == parse_idx || features.shape.size() > 2;
        return join_arrays<Real>(settings, std::move(features), labels, are_images);
    };
    return first_rows<Real>(settings, path, {load_once<Real>(context, path + " " + settings["labels"].text(), load)});
}

template <class Real>
Data<Real> from_idx(const Settings& settings, RunContext& context) {
    return from_arrays<Real>(settings, context, "images", parse_idx);
}

template <class Real>
Data<Real> from_npy(const Settings& settings, RunContext& context) {
    return from_arrays<Real>(settings, context, "features", parse_npy);
}

template <class Real>
Data<Real> from_tensors(const Settings& settings, RunContext& context) {
    const std::vector<Settings> paths = settings["inputs"].items();
    const std::vector<Settings> names = settings["names"].items();
    if (settings["names"] && names.size() != paths.size()) settings["names"].fail("expected one name for each input");
    const auto load = [&] {
        std::vector<std::pair<std::string, Array>> inputs;
        inputs.reserve(paths.size());
        for (std::size_t at = 0; at < paths.size(); ++at)
            inputs.emplace_back(names.empty() ? "" : names[at].text(), context.inputs.parse(paths[at], parse_npy));
        return join_tensors<Real>(settings, inputs, context.inputs.parse(settings["labels"], parse_npy));
    };
    return first_rows<Real>(settings, paths[0].text(), {load_once<Real>(context, settings.dump(), load)});
}

bool is_test_data(const Settings& settings) { return settings.path().ends_with("test_data"); }

/// A format option. `test_data` inherits it from `data`, if the two have the same type.
Settings reading_key(const Settings& settings, const RunContext& context, const char* key) {
    const Settings training = context.scenario["problem"]["data"];
    const bool inherits = is_test_data(settings) && !settings[key] && training.type() == settings.type();
    return inherits && training[key] ? training[key] : settings[key];
}

/// A cache key: runs with the same key read the same rows.
std::string data_cache_key(const Settings& settings, const RunContext& context) {
    return settings.dump() + (is_test_data(settings) ? context.scenario["problem"]["data"].dump() : "");
}

/// The members of an .npz file that hold the features and the labels.
std::array<std::string, 2> choose_npz_arrays(const Settings& settings, const RunContext& context, const Lines& names) {
    const Settings training = context.scenario["problem"]["data"];
    const auto given_name = [](const Settings& key) { return key.is_text() ? key.text() : ""; };
    // A name from `data` would choose the training rows again, if both splits are in one file.
    const bool inherits =
        is_test_data(settings) && training.type() == "npz" && training["path"].text() != settings["path"].text();
    const std::array keys{"features", "labels"};
    ArrayRequest request{.wants_test_split = is_test_data(settings)};
    for (std::size_t at = 0; at < keys.size(); ++at) {
        request.given[at] = given_name(settings[keys[at]]);
        if (inherits) request.inherited[at] = given_name(training[keys[at]]);
    }
    const std::array<std::string, 2> chosen = choose_arrays(names, request);
    const std::string listed = fmt::format("{}", fmt::join(names, ", "));
    const bool shares_file = is_test_data(settings) && training.type() == "npz" && !inherits;
    if (shares_file && names.size() > keys.size() && request.given[0].empty() &&
        chosen[0] + ".npy" == choose_npz_arrays(training, context, names)[0]) {
        settings["features"].fail(
            fmt::format("this would reuse the training array: name the test arrays, among {:.300}", listed));
    }
    for (std::size_t at = 0; at < keys.size(); ++at) {
        if (chosen[at].empty()) settings[keys[at]].fail(fmt::format("name one of the file's arrays: {:.300}", listed));
    }
    return {chosen[0] + ".npy", chosen[1] + ".npy"};
}

template <class Real>
Data<Real> from_npz(const Settings& settings, RunContext& context) {
    const std::string path = settings["path"].text();
    const auto load = [&] {
        const std::string bytes = context.inputs.read_raw(settings["path"], path);
        if (!bytes.starts_with("PK")) settings["path"].fail(path + ": not a NumPy .npz file: save it with numpy.savez");
        const auto arrays = Inputs::blaming(settings["path"], [&] { return unpack(bytes, path); });
        Lines names;
        for (const auto& [member, contents] : arrays) {
            if (member.ends_with(".npy")) names.push_back(member.substr(0, member.rfind('.')));
        }
        const std::array<std::string, 2> members = choose_npz_arrays(settings, context, names);
        if (arrays.size() > members.size()) context.inputs.narrow_to(FilePart{{members[0], members[1]}});
        const auto array = [&](const char* key, const std::string& member) {
            return Inputs::blaming(settings[key], [&] { return parse_npy(arrays.at(member), path + ": " + member); });
        };
        Array features = array("features", members[0]);
        const Array labels = array("labels", members[1]);
        const bool are_images = features.shape.size() > 2;
        return join_arrays<Real>(settings, std::move(features), labels, are_images);
    };
    return first_rows<Real>(settings, path, {load_once<Real>(context, data_cache_key(settings, context), load)});
}

template <class Real>
Data<Real> from_libsvm(const Settings& settings, RunContext& context) {
    const std::string path = settings["path"].text();
    const Settings declared = settings["features"];
    const auto load = [&] {
        Dataset<Real> rows = context.inputs.parse_text(settings["path"], parse_libsvm<Real>);
        if (declared) rows.shape.width = std::max(rows.shape.width, declared.count());
        return rows;
    };
    Data<Real> data =
        first_rows<Real>(settings, path, {load_once<Real>(context, "libsvm " + declared.dump() + path, load)});
    if (!declared) data.inferred.emplace_back("first index and number of features");
    if (declared && data.train->first_column == 0 && context.is_private())
        declared.fail(
            "declares that indices start at 1, but the file has an index 0, which would shift all features: renumber "
            "the indices, or remove this key");
    return data;
}

std::string name_files(const std::vector<Settings>& paths) {
    return paths[0].text() + (paths.size() > 1 ? " and " + counted(paths.size() - 1, "more file") : "");
}

std::vector<ColumnChoice> read_columns(const std::vector<Settings>& keys) {
    std::vector<ColumnChoice> columns;
    columns.reserve(keys.size());
    for (const Settings& key : keys)
        columns.push_back(key.is_text() ? ColumnChoice(key.text()) : ColumnChoice(static_cast<long>(key.number())));
    return columns;
}

template <class Real>
Data<Real> from_csv(const Settings& settings, RunContext& context) {
    const auto key = [&](const char* name) { return reading_key(settings, context, name); };
    CsvOptions options{.categorical = read_columns(key("categorical").items()),
                       .is_test_data = is_test_data(settings),
                       .format = read_table_format(key("header"), key("separator"))};
    if (key("label")) options.label = read_columns({key("label")})[0];
    const Settings partition = context.scenario["problem"]["partition"];
    if (partition && partition.type() == "column") options.owner = read_columns({partition["column"]})[0];
    if (key("ignore")) options.ignored = read_columns(key("ignore").items());
    if (key("features").is_list()) options.features = read_columns(key("features").items());
    if (key("missing")) options.missing = key("missing").text() == "drop" ? Missing::drop : Missing::mean;
    if (key("classes").is_list()) {
        for (const Settings& label : key("classes").items()) {
            if (label.is_text()) options.classes.push_back(label.text());
        }
    }
    const auto load = [&] {
        Dataset<Real> rows = context.inputs.parse_text(
            settings["path"],
            [&](std::string_view text, const std::string& file) { return parse_csv<Real>(text, file, options); });
        context.inputs.narrow_to(rows.used_part);
        return rows;
    };
    const std::string name = data_cache_key(settings, context) + partition["column"].dump();
    return first_rows<Real>(settings, settings["path"].text(), {load_once<Real>(context, name, load)});
}

template <class Real>
Data<Real> from_leaf(const Settings& settings, RunContext& context) {
    const std::vector<Settings> paths =
        settings["path"].is_list() ? settings["path"].items() : std::vector{settings["path"]};
    const auto load = [&] {
        Dataset<Real> data;
        std::map<std::string, std::uint32_t> users;
        for (const Settings& path : paths) {
            if (std::error_code ignored; std::filesystem::is_directory(path.text(), ignored))
                path.fail("is a folder: name the JSON file in it, or list its files");
            context.inputs.parse_text(
                path, [&](std::string_view text, const std::string& file) { append_leaf(text, file, users, data); });
        }
        if (data.rows() == 0) settings["path"].fail("contains no samples: check the file");
        data.remarks.push_back(counted(users.size(), "user"));
        return data;
    };
    return first_rows<Real>(settings, name_files(paths),
                            {load_once<Real>(context, "leaf " + settings["path"].dump(), load)});
}

template <class Real>
Data<Real> from_cifar(const Settings& settings, RunContext& context) {
    const std::vector<Settings> paths = settings["paths"].items();
    const auto load = [&] {
        Dataset<Real> data;
        for (const Settings& batch : paths) {
            context.inputs.parse(
                batch, [&](std::string_view bytes, const std::string& file) { append_cifar(bytes, file, data); });
        }
        return data;
    };
    return first_rows<Real>(settings, name_files(paths), {load_once<Real>(context, settings["paths"].dump(), load)});
}

struct NamedSet {
    const char* name;
    const char* description;
    double mean;
    double deviation;
    Lines folders;
};

std::string find_named_file(const Settings& settings, const NamedSet& set, const std::string& name,
                            const Inputs& inputs) {
    // A worker's data folders may differ from those of the machine that sent the files.
    for (const std::string& folder : set.folders) {
        for (const char* extension : {"", ".gz"}) {
            const std::filesystem::path tail = std::filesystem::path("/") / folder / (name + extension);
            if (const std::optional<std::string> path = inputs.find_copied(tail.string())) return *path;
        }
    }
    const Lines roots = data_folders();
    for (const std::string& root : roots) {
        for (const std::string& folder : set.folders) {
            for (const char* extension : {"", ".gz"}) {
                std::error_code ignored;
                std::string path =
                    std::filesystem::absolute(std::filesystem::path(root) / folder / (name + extension), ignored);
                if (std::filesystem::is_regular_file(inputs.locate(path), ignored)) return path;
            }
        }
    }
    settings.fail(
        fmt::format("{0} is not installed: there is no {1} under {2}. Run `hearsay fetch {0}`; or put its files in "
                    "DIR/{0}/, and set HEARSAY_DATA=DIR",
                    set.name, name, fmt::join(roots, " or ")));
}

template <class Real>
Data<Real> from_named_set(const NamedSet& set, const Settings& settings, RunContext& context) {
    const auto parse = [&](const std::string& name, auto parser) {
        return context.inputs.parse(settings, find_named_file(settings, set, name, context.inputs), parser);
    };
    const auto split = [&](const std::string& part) {
        return load_once<Real>(context, set.name + part, [&] {
            if (set.name != std::string_view("cifar10")) {
                Array images = parse(part + "-images-idx3-ubyte", parse_idx);
                return join_arrays<Real>(settings, std::move(images), parse(part + "-labels-idx1-ubyte", parse_idx),
                                         true);
            }
            Dataset<Real> data;
            for (int batch = 1; batch <= (part == "train" ? 5 : 1); ++batch) {
                parse(part == "train" ? fmt::format("data_batch_{}.bin", batch) : "test_batch.bin",
                      [&](std::string_view bytes, const std::string& file) { append_cifar(bytes, file, data); });
            }
            return data;
        });
    };
    const bool reads_test_split = !context.scenario["problem"]["validation"];
    const Data<Real> data{split("train"), reads_test_split ? split("t10k") : nullptr, 0, set.mean, set.deviation, true};
    return first_rows(settings, set.name, data);
}

template <class Real>
Data<Real> synthetic_regression(const Settings& settings, RunContext& context) {
    const std::size_t rows = settings["samples"].count();
    auto data = std::make_shared<Dataset<Real>>(Dataset<Real>{{1, 1, settings["features"].count()}});
    settings.require_memory(16 * static_cast<double>(rows) * static_cast<double>(data->features() + 2),
                            "this much data");
    Random random = Streams(context.seed(settings), "synthetic regression")();
    Numbers truth(data->features());
    for (double& weight : truth) weight = 2 * random.uniform() - 1;
    data->values.reserve(rows * truth.size());
    for (std::size_t row = 0; row < rows; ++row) {
        double target = settings["noise"].number() * random.uniform();
        for (const double weight : truth)
            target += weight * data->values.emplace_back(static_cast<float>(random.uniform()));
        data->labels.push_back(target);
    }
    return {data, nullptr, rows};
}

template <class Real>
using DataFactory = std::function<Data<Real>(const Settings&, RunContext&)>;

void add_source(Registry& registry, const char* name, const char* description, const Parameters& parameters,
                const DataFactory<float>& make_float, const DataFactory<double>& make_double) {
    registry.add(kData<float>, name, description, parameters, make_float).with(kData<double>, make_double);
}

void add_file_sources(Registry& registry, const Parameter& samples) {
    const Parameter path{"path", type::path(), "Path of the data file, which may be compressed"};
    const Parameter labels{"labels", type::path(), "Path of a file with one label or target per row"};
    const Type count = type::integer(1, limits::kDimension);
    const Parameter features{"features", count, "Expected number of features; checked against the file", kOptional};
    const Type label_list = type::list(type::either({type::number(), type::text()}), 2, 1e4);
    const Parameters common{
        samples,
        {"classes", type::either({type::integer(2, 1e4), label_list}),
         "Number of classes (labels from 0), or an ordered list of labels; inferred by default", kOptional},
        {"standardize", type::boolean(), "Scales each feature to mean 0 and variance 1 over the training rows",
         kOptional}};
    const auto add = [&](const char* name, const char* description, const Parameters& own, auto make_float,
                         auto make_double) {
        add_source(registry, name, description, own + common, make_float, make_double);
    };
    add("idx", "Files in MNIST's format; pixels are divided by 255",
        {{"images", type::path(), "Path of the image file"}, labels, features}, from_idx<float>, from_idx<double>);
    add("npy", "NumPy arrays; images of uint8 are divided by 255",
        {{"features", type::path(),
          "Path of an array of shape (N, d), (N, height, width) or (N, channels, height, width)"},
         labels},
        from_npy<float>, from_npy<double>);
    add_source(
        registry, "tensors",
        "NumPy arrays that are passed to a PyTorch module with their shapes and types unchanged. A torch Dataset is "
        "converted to this",
        {{"inputs", type::list(type::path(), 1, 100), "Paths of the module's inputs; each has a row for each sample"},
         {"names", type::list(type::text(), 1), "Keyword names of the inputs, unless they are passed by position",
          kOptional},
         labels,
         samples,
         {"classes", type::integer(2), "Number of classes; by default the largest label plus 1", kOptional}},
        from_tensors<float>, from_tensors<double>);
    add("npz", "Feature and label arrays in one file from numpy.savez",
        {{"path", type::path(), "Path of the .npz file"},
         {"features", type::either({count, type::text()}),
          "Name of the feature array (X, x_train etc. are detected), or the number of features", kOptional},
         {"labels", type::text(), "Name of the label array; common names such as y are detected", kOptional}},
        from_npz<float>, from_npz<double>);
    add("libsvm", "LIBSVM text format (LABEL INDEX:VALUE ...), stored as sparse rows",
        {path, {"features", count, "Feature count; by default the largest index", kOptional}}, from_libsvm<float>,
        from_libsvm<double>);
    const Type column = type::either({type::integer(-1e9), type::text()});
    const Parameters csv{
        path,
        {"label", column,
         "Name or number of the label column, where −1 is the last. By default the column called label or target, "
         "a first or last one called y or class, or else the last",
         kOptional},
        {"ignore", type::list(column), "Columns to ignore, such as names or notes", kOptional},
        {"features", type::either({count, type::list(column, 1)}),
         "Feature columns to use, or the expected number of features", kOptional},
        {"categorical", type::list(column), "Categorical columns, which are one-hot encoded", kOptional},
        {"missing", type::choice({"drop", "mean"}),
         "Drops rows with a missing value, or fills in the column mean; by default they are an error", kOptional}};
    add("csv", "A CSV table with one row per sample; labels may be text", csv + table_parameters(), from_csv<float>,
        from_csv<double>);
    add("leaf",
        "JSON files of LEAF (Caldas et al., 2018) with numeric samples, grouped by user. Rows of 784 values are read "
        "as 28 × 28 images",
        {{"path", type::either({type::path(), type::list(type::path(), 1)}), "JSON file or files"}}, from_leaf<float>,
        from_leaf<double>);
    add("cifar", "Batch files in CIFAR-10's binary format",
        {{"paths", type::list(type::path(), 1), "Paths of the batch files"}}, from_cifar<float>, from_cifar<double>);
}

}  // namespace

void add_data_sources(Registry& registry) {
    const Parameter samples{"samples", type::integer(1),
                            "Uses only the first rows of the training data, up to this number", kOptional};
    const std::array<NamedSet, 3> named_sets{{
        {"fashion_mnist", "Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), with its test split", 0.2860, 0.3530,
         Lines{"fashion_mnist", "fashion-mnist", "FashionMNIST/raw"}},
        {"mnist", "MNIST (LeCun, Cortes and Burges), with its test split", 0.1307, 0.3081, Lines{"mnist", "MNIST/raw"}},
        {"cifar10", "CIFAR-10 (Krizhevsky, 2009), with its test split", 0.4734, 0.2516,
         Lines{"cifar10", "cifar-10-batches-bin", "cifar10/cifar-10-batches-bin"}},
    }};
    for (const NamedSet& set : named_sets) {
        add_source(registry, set.name, set.description, {samples}, std::bind_front(from_named_set<float>, set),
                   std::bind_front(from_named_set<double>, set));
    }
    add_file_sources(registry, samples);
    add_source(registry, "synthetic_regression", "Features U(0, 1) and true weights U(−1, 1), as in thesis 4.3.2",
               {{"samples", type::integer(1), "Number of rows to generate"},
                {"features", type::integer(1, limits::kDimension), "Number of features in each row"},
                {"noise", type::non_negative(), "U(0, noise) is added to each target", "0.1"},
                own_seed()},
               synthetic_regression<float>, synthetic_regression<double>);
}

}  // namespace hearsay
