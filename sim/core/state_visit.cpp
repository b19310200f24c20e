#include "sim/core/state_visit.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include <fmt/format.h>

#include "sim/core/message.hpp"

namespace hearsay {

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

void StateVisit::fail_to_fit() { throw InputError("the saved state does not match this run"); }

void StateVisit::finish() {
    if (loads() && bytes_ != source_.size) throw Mismatch("it has more fields than this program lists");
    if (sink_) sink_(std::exchange(buffer_, {}));
}

void StateVisit::pass_bytes(void* bytes, std::size_t count) {
    constexpr std::size_t kBufferBytes = 1U << 16U;
    if (count == 0) return;
    if (loads() && count > source_.size - bytes_) fail_to_fit();
    bytes_ += count;
    if (loads()) return source_.read(static_cast<char*>(bytes), count);
    if (!sink_) return;
    const std::string_view piece(static_cast<const char*>(bytes), count);
    if (buffer_.size() + count < kBufferBytes) {
        buffer_ += piece;
    } else {
        sink_(buffer_);
        buffer_.clear();
        sink_(piece);
    }
}

// LEB128: seven bits in each byte, lowest first, with the top bit set in all but the last.
std::size_t StateVisit::pass_number(std::size_t number) {
    std::size_t passed = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const std::size_t rest = number >> shift;
        auto byte = static_cast<std::uint8_t>(rest < 128 ? rest : rest | 128U);
        pass_bytes(&byte, 1);
        passed |= std::size_t{byte & 127U} << shift;
        if (byte < 128) return passed;
    }
    fail_to_fit();
}

std::size_t StateVisit::pass_size(std::size_t size) {
    size = pass_number(size);
    if (loads() && size > source_.size - bytes_) fail_to_fit();
    return size;
}

// A field's name and type follow the first use of its tag, so a million agents store them once.
void StateVisit::pass_tag(std::string_view name, std::string_view type) {
    if (loads()) return check_tag(name, type);
    if (!sink_) return;
    for (auto [known, end] = tags_.equal_range(name); known != end; ++known) {
        if (fields_[known->second - 1].type != type) continue;
        pass_number(known->second);
        return;
    }
    Field& field = fields_.emplace_back(Field{std::string(name), std::string(type)});
    tags_.emplace(field.name, pass_number(fields_.size()));
    pass(field.name);
    pass(field.type);
}

void StateVisit::check_tag(std::string_view name, std::string_view type) {
    const std::size_t tag = bytes_ < source_.size ? pass_number(0) : 0;
    if (tag > fields_.size() + 1) fail_to_fit();
    if (tag > fields_.size()) {
        Field& field = fields_.emplace_back();
        pass(field.name);
        pass(field.type);
    }
    if (tag == 0 || fields_[tag - 1].name != name || fields_[tag - 1].type != type)
        throw Mismatch(fmt::format("it lacks the field {} of type {}", name, type));
}

void StateVisit::end_record() {
    if (pass_number(0) != 0) throw Mismatch("it has more fields than this program lists");
}

void StateVisit::pass(Message*& message) {
    // A shared message is stored once. 0 is no message, and the next unused number starts a new one.
    std::size_t number = 0;
    bool is_new = false;
    if (!loads() && message != nullptr) {
        const auto [entry, was_added] = message_numbers_.emplace(message, message_numbers_.size() + 1);
        number = entry->second;
        is_new = was_added;
    }
    number = pass_number(number);
    if (loads()) {
        if (number > loaded_messages_.size() + 1) fail_to_fit();
        is_new = number > loaded_messages_.size();
        if (is_new) loaded_messages_.push_back(&pool_->acquire(0, 0));
        message = number > 0 ? loaded_messages_[number - 1] : nullptr;
    }
    if (is_new) pass(*message);
}

void StateVisit::pass(NamedValues& values) {
    const std::size_t size = pass_size(static_cast<std::size_t>(std::distance(values.begin(), values.end())));
    std::vector<std::pair<std::string, Value>> entries(values.begin(), values.end());
    entries.resize(size);
    values = {};
    for (auto& [name, value] : entries) {
        std::size_t form = value.index();
        keep("name", name, "form", form);
        static const std::array<Value, 5> kForms{0.0, Numbers(), Matrix(), std::string(), Lines()};
        if (form >= kForms.size()) fail_to_fit();
        if (loads()) value = kForms[form];
        std::visit([this](auto& held) { keep("value", held); }, value);
        end_record();
        values.set(name, std::move(value));
    }
}

void StateVisit::pass(std::vector<bool>& flags) {
    std::vector<std::uint8_t> bytes(flags.begin(), flags.end());
    pass(bytes);
    flags.assign(bytes.begin(), bytes.end());
}

void Payload::visit(StateVisit& state) {
    std::vector<std::uint64_t> words(size_);
    std::ranges::transform(begin(), end(), words.begin(), [](Part word) { return std::bit_cast<std::uint64_t>(word); });
    state.keep("words", words);
    if (!state.loads()) return;
    clear();
    for (std::size_t at = 0; at < words.size(); at = size_) {
        const auto header = std::bit_cast<Part>(words[at]);
        if (header.element > Element::control || at + header.words() > words.size())
            throw InputError("a message in it is damaged");
        append_copy(header, words.data() + at + 1);
    }
}

void Message::visit(StateVisit& state) {
    std::uint32_t full_phase = draw_phase();
    state.keep("round", round, "sender", sender, "full_phase", full_phase, "holders", holders, "bits", bits, "digest",
               digest, "payload", payload);
    phase = full_phase & 255U;
    serial = full_phase >> 8U;
}

}  // namespace hearsay
