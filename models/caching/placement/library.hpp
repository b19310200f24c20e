#pragma once

#include <memory>

#include "models/caching/placement/packets.hpp"
#include "models/coding/rateless.hpp"
#include "sim/run/run_context.hpp"

namespace hearsay {

/// The files, split into packets. A file is allocated on first use. The packet lengths are public.
class Library {
public:
    Library(const Settings& problem, std::size_t symbol_bytes, RunContext& context);

    [[nodiscard]] std::size_t files() const { return files_; }
    [[nodiscard]] bool has_own_files() const { return !own_files_.empty(); }
    [[nodiscard]] std::size_t symbol_bytes() const { return symbol_bytes_; }
    [[nodiscard]] std::size_t bytes_of(std::uint32_t file) const {
        return has_own_files() ? own_files_[file]->size() : random_file_bytes_;
    }
    [[nodiscard]] std::size_t symbols_of(std::uint32_t file) const {
        return (bytes_of(file) + symbol_bytes_ - 1) / symbol_bytes_;
    }
    /// Padded to whole symbols.
    [[nodiscard]] Bytes contents(std::uint32_t file) const;

    /// Must be called before any of the functions below.
    void cut(std::shared_ptr<const Packets> packets);
    [[nodiscard]] const Packets& packets() const { return *packets_; }
    [[nodiscard]] const Arrangement& arrangement(std::uint32_t file) const { return arranged_file(file).arrangement; }
    /// The index of a term's first symbol in its arranged file, and its number of symbols.
    [[nodiscard]] std::pair<std::size_t, std::size_t> place(const Term& term) const {
        const std::vector<std::size_t>& starts = arrangement(term.file).starts;
        const std::size_t first = starts[term.packet] + term.first;
        return {first, std::min<std::size_t>(term.count, starts[term.packet + 1] - first)};
    }
    /// In symbols.
    [[nodiscard]] std::size_t length(const Xor& terms) const;
    [[nodiscard]] std::span<const std::uint8_t> read(const Term& term) const {
        ArrangedFile& file = arranged_file(term.file);
        if (file.arranged.empty()) fill(term.file);
        const auto [first, count] = place(term);
        return std::span(file.arranged).subspan(first * symbol_bytes_, count * symbol_bytes_);
    }
    /// XORs a term into `sum`, up to the shorter of their lengths.
    void add(const Term& term, std::span<std::uint8_t> sum) const;

private:
    struct ArrangedFile {
        Arrangement arrangement;
        Bytes arranged{};  ///< empty until it is read
    };

    [[nodiscard]] ArrangedFile& arranged_file(std::uint32_t file) const {
        return arranged_files_[file] ? *arranged_files_[file] : arrange_file(file);
    }
    [[nodiscard]] ArrangedFile& arrange_file(std::uint32_t file) const;
    void fill(std::uint32_t file) const;

    std::uint64_t seed_;
    std::size_t symbol_bytes_;
    std::vector<std::shared_ptr<const std::string>> own_files_;
    std::size_t random_file_bytes_ = 0;
    std::size_t files_ = 0;
    std::shared_ptr<const Packets> packets_;
    mutable std::vector<std::unique_ptr<ArrangedFile>> arranged_files_;
};

/// One user's view of the library, restricted to what the placement has put in its cache.
class Cache {
public:
    Cache(const Library& library, std::uint32_t user) : library_(library), user_(user) {}

    [[nodiscard]] bool holds(const Term& term) const { return library_.packets().holds(user_, term.packet); }
    void add(const Term& term, std::span<std::uint8_t> sum) const {
        ensure(holds(term), "a user reads only its own cache");
        library_.add(term, sum);
    }
    [[nodiscard]] std::span<const std::uint8_t> read(const Term& term) const {
        ensure(holds(term), "a user reads only its own cache");
        return library_.read(term);
    }
    [[nodiscard]] std::span<const Xor> coded() const { return library_.packets().coded_at(user_); }
    /// XORs one entry of `coded()` into `sum`.
    void add_coded(std::size_t entry, std::span<std::uint8_t> sum) const {
        for (const Term& term : coded()[entry]) library_.add(term, sum);
    }

    // What is public:
    [[nodiscard]] std::size_t symbol_bytes() const { return library_.symbol_bytes(); }
    [[nodiscard]] const Arrangement& arrangement(std::uint32_t file) const { return library_.arrangement(file); }
    [[nodiscard]] std::pair<std::size_t, std::size_t> place(const Term& term) const { return library_.place(term); }
    [[nodiscard]] std::size_t length(const Xor& terms) const { return library_.length(terms); }

private:
    const Library& library_;
    std::uint32_t user_;
};

}  // namespace hearsay
