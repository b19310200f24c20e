#include "sim/core/state_visit.hpp"

#include <array>
#include <cstring>

#include "sim/core/error.hpp"
#include "sim/core/message.hpp"

namespace hearsay {
namespace {

constexpr const char* kMisfit = "it does not fit this run's state";

}  // namespace

StateSource StateSource::of(std::string_view bytes) {
    const auto read = [bytes](char* to, std::size_t count) mutable { bytes.remove_prefix(bytes.copy(to, count)); };
    return {read, bytes.size()};
}

StateVisit StateVisit::saving(StateSink sink) {
    StateVisit state(Purpose::save);
    state.sink_ = std::move(sink);
    return state;
}

StateVisit StateVisit::loading(StateSource source, MessagePool& pool) {
    StateVisit state(Purpose::load);
    state.source_ = std::move(source);
    state.pool_ = &pool;
    return state;
}

void StateVisit::fail(const char* complaint) { throw InputError(complaint); }

void StateVisit::require_end() const {
    if (bytes_ != source_.size) fail(kMisfit);
}

void StateVisit::pass_bytes(void* bytes, std::size_t count) {
    if (count == 0) return;
    if (loads() && count > source_.size - bytes_) fail(kMisfit);
    bytes_ += count;
    if (loads()) {
        source_.read(static_cast<char*>(bytes), count);
    } else {
        sink_({static_cast<const char*>(bytes), count});
    }
}

std::size_t StateVisit::pass_size(std::size_t size) {
    pass_bytes(&size, sizeof(size));
    if (loads() && size > source_.size - bytes_ + 1) fail(kMisfit);
    return size;
}

void StateVisit::pass(Message*& message) {
    // 0 is no message, and the next unused number opens a new one.
    std::size_t number = 0;
    bool is_new = false;
    if (!loads() && message != nullptr) {
        const auto [entry, was_added] = message_numbers_.emplace(message, message_numbers_.size() + 1);
        number = entry->second;
        is_new = was_added;
    }
    pass(number);
    if (loads()) {
        if (number > loaded_messages_.size() + 1) fail(kMisfit);
        is_new = number > loaded_messages_.size();
        if (is_new) loaded_messages_.push_back(&pool_->acquire(0, 0));
        message = number > 0 ? loaded_messages_[number - 1] : nullptr;
    }
    if (is_new) message->visit(*this);
}

void StateVisit::pass(NamedValues& figures) {
    const std::size_t size = pass_size(static_cast<std::size_t>(std::distance(figures.begin(), figures.end())));
    std::vector<std::pair<std::string, Value>> entries(figures.begin(), figures.end());
    entries.resize(size);
    figures = {};
    for (auto& [name, figure] : entries) {
        std::size_t form = figure.index();
        keep(name, form);
        static const std::array<Value, 5> kForms{0.0, Numbers(), Matrix(), std::string(), Lines()};
        if (form >= kForms.size()) fail(kMisfit);
        if (loads()) figure = kForms[form];
        std::visit([this](auto& value) { pass(value); }, figure);
        figures.set(name, std::move(figure));
    }
}

void StateVisit::pass(std::vector<bool>& flags) {
    std::vector<std::uint8_t> bytes(flags.begin(), flags.end());
    pass(bytes);
    flags.assign(bytes.begin(), bytes.end());
}

void Payload::visit(StateVisit& state) {
    std::vector<Part> words(begin(), end());
    state.keep(words);
    if (!state.loads()) return;
    clear();
    for (std::size_t at = 0; at < words.size(); at += words[at].words()) {
        if (words[at].element > Element::control || at + words[at].words() > words.size()) throw InputError(kMisfit);
        append_copy(words[at], words.data() + at + 1);
    }
}

void Message::visit(StateVisit& state) {
    std::uint32_t both = draw_phase();
    state.keep(round, sender, both, holders, bits, digest, payload);
    phase = both & 255U;
    serial = both >> 8U;
}

}  // namespace hearsay
