#include "models/caching/placement/library.hpp"

namespace hearsay {

Library::Library(const Settings& problem, std::size_t symbol_bytes, RunContext& context)
    : seed_(context.seed()), symbol_bytes_(symbol_bytes) {
    const Settings files = problem["files"];
    if (files.is_list() && problem["file_size"]) problem["file_size"].fail("applies to random files only: remove it");
    if (!files.is_list()) random_file_bytes_ = problem["file_size"] ? problem["file_size"].bytes() : 100'000;
    for (const Settings& file : files.is_list() ? files.items() : std::vector<Settings>()) {
        own_files_.push_back(context.inputs.shared<std::string>(
            "bytes of " + file.text(), [&] { return context.inputs.read_raw(file, file.text()); }));
    }
    files_ = files.is_list() ? own_files_.size() : files.count();
}

Bytes Library::contents(std::uint32_t file) const {
    Bytes bytes(symbols_of(file) * symbol_bytes_);
    if (has_own_files()) {
        std::ranges::copy(*own_files_[file], bytes.begin());
    } else {
        std::vector<std::uint32_t> words(whole_random_groups(random_file_bytes_ / 4 + 1));
        Streams(seed_, "files")({file}).fill(words);
        std::memcpy(bytes.data(), words.data(), random_file_bytes_);
    }
    return bytes;
}

void Library::cut(std::shared_ptr<const Packets> packets) {
    packets_ = std::move(packets);
    arranged_files_.resize(files_);
}

Library::ArrangedFile& Library::arrange_file(std::uint32_t file) const {
    arranged_files_[file] = std::make_unique<ArrangedFile>(
        ArrangedFile{packets_->arrange(symbols_of(file), Streams(seed_, "placement"), file)});
    return *arranged_files_[file];
}

std::size_t Library::length(const Xor& terms) const {
    std::size_t longest = 0;
    for (const Term& term : terms) longest = std::max(longest, place(term).second);
    return longest;
}

void Library::fill(std::uint32_t file) const {
    ArrangedFile& own = arranged_file(file);
    const std::vector<std::uint32_t>& order = own.arrangement.order;
    const Bytes whole = contents(file);
    own.arranged = whole;
    for (std::size_t at = 0; at < order.size(); ++at)
        std::copy_n(&whole[order[at] * symbol_bytes_], symbol_bytes_, &own.arranged[at * symbol_bytes_]);
}

void Library::add(const Term& term, std::span<std::uint8_t> sum) const {
    const std::span<const std::uint8_t> bytes = read(term);
    xor_bytes(sum.data(), bytes.data(), std::min(sum.size(), bytes.size()));
}

}  // namespace hearsay
