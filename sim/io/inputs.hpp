#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "sim/base/error.hpp"
#include "sim/config/settings.hpp"
#include "sim/io/file_part.hpp"
#include "sim/io/text_encoding.hpp"

namespace hearsay {

/// A file's bytes. Fails, naming the file, if it cannot be read or is larger than `limit`.
std::string read_file(const std::string& path, std::size_t limit);

/// A file's bytes, decompressed if it is gzip, bzip2 or xz, or a zip or tar archive with a single member.
std::string read_decompressed(const std::string& path);

struct InputFile {
    std::string path;
    std::uint64_t hash = 0;
    std::optional<FilePart> part{};  ///< empty if all of it is used
};

/// What the runs of a study share: each file is read and parsed once.
struct InputStore {
    struct Loaded {
        std::shared_ptr<const void> value;
        std::vector<InputFile> files;
        Lines readings;
    };

    std::map<std::string, std::string> memory;  ///< by path, with its prefix
    std::string other_folder;                   ///< where a file that has moved is looked for, by its name
    std::map<std::string, std::string> copies;  ///< of files on another machine, by their paths there
    std::recursive_mutex mutex;
    std::map<std::string, Loaded> loaded;
};

/// A run's access to input files. It records the hash of each file that the run depends on.
class Inputs {
public:
    explicit Inputs(InputStore& store) : store_(store) {}

    /// Where a file is: at its copy or in the store's other folder, if there is one, and otherwise at its path.
    [[nodiscard]] std::string locate(const std::string& path) const;
    /// The original path of a copied file, if one ends with `tail`.
    [[nodiscard]] std::optional<std::string> find_copied(std::string_view tail) const;
    /// A file's raw bytes. Errors name `key`.
    std::string read_raw(const Settings& key, const std::string& path);
    /// A file's decompressed bytes.
    std::string read(const Settings& key, const std::string& path);

    /// Returns read(), and prefixes its errors with the scenario's name and this key.
    template <class Read>
    static auto blaming(const Settings& key, Read read) {
        try {
            return read();
        } catch (const InputError& error) {
            key.fail(error.what());
        }
    }

    /// Returns parser(text, path) for a file. Its errors name `key` too.
    template <class Parser>
    auto parse(const Settings& key, const std::string& path, Parser parser) {
        const std::string text = read(key, path);
        return blaming(key, [&] { return parser(std::string_view(text), path); });
    }
    template <class Parser>
    auto parse(const Settings& key, Parser parser) {
        return parse(key, key.text(), parser);
    }

    /// Like `parse`, for a text file in any encoding. The parser is given UTF-8.
    template <class Parser>
    auto parse_text(const Settings& key, Parser parser) {
        const std::string text = to_utf8(read(key, key.text()));
        return blaming(key, [&] { return parser(std::string_view(text), key.text()); });
    }

    /// Records that only this part of the file just read is used.
    void narrow_to(const std::optional<FilePart>& part);

    /// What `load` returns, computed once for all runs that give the same `name`.
    template <class T>
    std::shared_ptr<const T> shared(const std::string& name, const std::function<T()>& load) {
        return std::static_pointer_cast<const T>(shared_erased(name, [&] { return std::make_shared<T>(load()); }));
    }

    /// Reports a file's contents, as in "5 nodes and 4 edges", so that the user can spot a parsing mistake.
    void report(const std::string& path, std::string_view contents);

    [[nodiscard]] const std::vector<InputFile>& used() const { return used_; }
    /// The sentences from `report`.
    [[nodiscard]] const Lines& readings() const { return readings_; }

private:
    std::shared_ptr<const void> shared_erased(const std::string& name,
                                              const std::function<std::shared_ptr<const void>()>& load);
    void note(const InputFile& file);
    void note_reading(const std::string& reading);

    InputStore& store_;
    std::vector<InputFile> used_;
    Lines readings_;
    std::size_t latest_ = 0;                  ///< index in `used_` of the file that was read last
    std::optional<InputFile> before_latest_;  ///< that entry as it was, if the file had been read before
};

}  // namespace hearsay
