#include <cstring>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <CLI/CLI.hpp>

#include "models/data/data_folders.hpp"
#include "sim/config/limits.hpp"
#include "sim/io/archives.hpp"
#include "sim/io/atomic_file.hpp"
#include "tools/cli/commands.hpp"

namespace hearsay {
namespace {

struct PublishedSet {
    std::string address;
    /// The SHA-256 by file name. A .tar.gz is hashed as it is, and any other file after decompression.
    std::map<std::string, std::string> files;
};

const std::map<std::string, PublishedSet>& published_sets() {
    static const std::map<std::string, PublishedSet> sets{
        {"fashion_mnist",
         {"https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion",
          {{"train-images-idx3-ubyte.gz", "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"},
           {"train-labels-idx1-ubyte.gz", "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"},
           {"t10k-images-idx3-ubyte.gz", "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"},
           {"t10k-labels-idx1-ubyte.gz", "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"}}}},
        {"mnist",
         {"https://storage.googleapis.com/cvdf-datasets/mnist",
          {{"train-images-idx3-ubyte.gz", "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db"},
           {"train-labels-idx1-ubyte.gz", "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5"},
           {"t10k-images-idx3-ubyte.gz", "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7"},
           {"t10k-labels-idx1-ubyte.gz", "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"}}}},
        {"cifar10",
         {"https://www.cs.toronto.edu/~kriz",
          {{"cifar-10-binary.tar.gz", "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"}}}}};
    return sets;
}

/// In bytes, because curl understands a suffix such as M only from version 7.58. The other options work with 7.29.
constexpr const char* kMaxDownloadBytes = "524288000";

struct FetchArguments {
    Lines names;
    std::string mirror;
};

/// Runs a program without a shell, with its input and output redirected to files. Returns whether it succeeded.
bool call(Lines words, const std::filesystem::path& input, const std::filesystem::path& output) {
    std::vector<char*> arguments(words.size() + 1, nullptr);
    for (std::size_t at = 0; at < words.size(); ++at) arguments[at] = words[at].data();
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_addopen(&streams, STDIN_FILENO, input.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    pid_t child = 0;
    const int error = posix_spawnp(&child, arguments[0], &streams, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&streams);
    if (error != 0)
        throw InputError(fmt::format("cannot run {} ({}): install it, and try again", words[0], std::strerror(error)));
    int status = 1;
    waitpid(child, &status, 0);
    return status == 0;
}

bool is_archive(const std::filesystem::path& file) { return file.string().ends_with(".tar.gz"); }

bool has_hash(const std::filesystem::path& file, const std::string& hash) {
    const TemporaryFolder work;
    const std::filesystem::path hashed = is_archive(file) ? file : work.path() / "contents";
    try {
        if (!is_archive(file)) write_file(hashed, read_decompressed(file));
    } catch (const InputError&) {
        return false;
    }
    return call({"sha256sum"}, hashed, work.path() / "sum") &&
           read_file(work.path() / "sum", limits::kFileBytes).starts_with(hash);
}

void download(const std::string& address, const std::filesystem::path& target, const std::string& hash) {
    const TemporaryFolder work;
    const std::filesystem::path file = work.path() / target.filename();
    print_stderr("Downloading {}\n", terminal_text(address));
    if (!call({"curl", "--fail", "--silent", "--show-error", "--location", "--globoff", "--connect-timeout", "30",
               "--max-filesize", kMaxDownloadBytes, "--url", address},
              "/dev/null", file))
        throw InputError(
            address +
            ": the download failed. Try again, or choose a mirror with --from https://... or --from file:///...");
    if (!has_hash(file, hash))
        throw InputError(address +
                         ": the SHA-256 checksum does not match the published file, so the download was discarded. "
                         "Choose another mirror with --from");
    write_file(target, read_file(file, limits::kFileBytes));
}

/// The archive's hash has been checked, so its members' names are the published ones.
void unpack_beside(const std::filesystem::path& archive) {
    for (const auto& [name, bytes] : unpack(read_file(archive, limits::kFileBytes), archive)) {
        const std::filesystem::path target = archive.parent_path() / name;
        make_folder(target.parent_path());
        if (!std::filesystem::exists(target)) write_file(target, bytes);
    }
}

void fetch(const std::string& name, const std::string& mirror) {
    const PublishedSet& set = published_sets().at(name);
    const std::filesystem::path folder = own_data_folder() / name;
    make_folder(folder);
    std::string address = mirror.empty() ? set.address : mirror;
    if (!address.ends_with('/')) address += '/';
    for (const auto& [file, hash] : set.files) {
        const std::filesystem::path target = folder / file;
        if (!std::filesystem::exists(target)) {
            download(address + file, target, hash);
        } else if (!has_hash(target, hash)) {
            throw InputError(target.string() +
                             ": the SHA-256 checksum does not match the published file. Delete or rename this file, "
                             "and fetch again");
        }
        if (is_archive(target)) unpack_beside(target);
    }
    fmt::print("{} is in {}. Its checksums are correct.\n", name, folder.string());
}

}  // namespace

void add_fetch_command(CLI::App& app) {
    const auto given = std::make_shared<FetchArguments>();
    CLI::App* command = app.add_subcommand("fetch", "Download data sets and verify their checksums");
    command->add_option("NAME", given->names, "The data sets to download")
        ->required()
        ->check(CLI::IsMember(published_sets()));
    command->add_option("--from", given->mirror, "Download from this mirror: the URL of a folder with the same files");
    command->footer("The files are saved in $HEARSAY_DATA if it is set, and otherwise in ~/.local/share/hearsay/data.");
    command->callback([given] {
        for (const std::string& name : given->names) fetch(name, given->mirror);
    });
}

}  // namespace hearsay
