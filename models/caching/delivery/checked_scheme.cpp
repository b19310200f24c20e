#include "models/caching/delivery/checked_scheme.hpp"

#include <fmt/format.h>
#include "sim/config/units.hpp"

namespace hearsay {

class CheckedScheme::Decoder final : public SymbolDecoder {
public:
    Decoder(CheckedScheme& scheme, std::uint32_t user, const Cache& cache)
        : scheme_(scheme), user_(user), solver_(scheme.demands_[user], cache) {
        scheme.listeners_[user].decoder = &solver_;
    }

    void hear(std::uint64_t transmission, std::span<const std::uint8_t> value) override {
        scheme_.note_heard(user_, solver_.add(scheme_.terms_of(transmission), value));
    }
    [[nodiscard]] std::size_t missing() const override { return solver_.missing(); }
    Bytes take_symbols() override { return solver_.take_symbols(); }
    void visit(StateVisit& state) override { solver_.visit(state); }

private:
    CheckedScheme& scheme_;
    std::uint32_t user_;
    EliminationDecoder solver_;
};

CheckedScheme::CheckedScheme(Settings key, const Library& library, const Demands& demands, UserSet reachable)
    : key_(std::move(key)),
      library_(library),
      demands_(demands),
      reachable_(members_of(reachable)),
      listeners_(demands.size()) {
    // Long enough for a scheme that repeats every symbol many times.
    constexpr std::uint64_t kRepetitions = 30;
    constexpr std::uint64_t kMinPatience = 10'000;
    patience_ = kMinPatience;
    for (const std::uint32_t file : demands) patience_ += kRepetitions * library.symbols_of(file);
}

std::optional<UserSet> CheckedScheme::send(std::span<std::uint8_t> value) {
    const std::optional<std::vector<Symbol>> symbols = choose();
    if (!symbols) return std::nullopt;
    UserSet wanters = 0;
    for (const Symbol& symbol : *symbols) {
        const Term term = term_of(symbol, library_.arrangement(symbol.file));
        library_.add(term, value);
        terms_.push_back(symbol);
        for (std::uint32_t user = 0; user < demands_.size(); ++user)
            wanters |= demands_[user] == symbol.file && !library_.packets().holds(user, term.packet) ? only(user) : 0;
    }
    starts_.push_back(terms_.size());
    return wanters;
}

// A user who has missed something may have been unlucky. That is an outage, and no fault of the scenario.
void CheckedScheme::on_end() {
    const std::uint64_t sent = starts_.size() - 1;
    for (const std::uint32_t user : reachable_) {
        if (listeners_[user].decoder->missing() > 0 && listeners_[user].heard == sent)
            fail_to_decode(user, fmt::format("the delivery ended after {}, which the user received without loss",
                                             counted(sent, "transmission")));
    }
}

std::unique_ptr<SymbolDecoder> CheckedScheme::make_decoder(std::uint32_t user, const Cache& cache) {
    return std::make_unique<Decoder>(*this, user, cache);
}

void CheckedScheme::visit(StateVisit& state) {
    state.keep("terms", terms_, "starts", starts_, "listeners", listeners_);
}

std::span<const Symbol> CheckedScheme::terms_of(std::uint64_t transmission) const {
    return std::span(terms_).subspan(starts_[transmission], starts_[transmission + 1] - starts_[transmission]);
}

void CheckedScheme::note_heard(std::uint32_t user, bool is_new) {
    ++listeners_[user].heard;
    if (is_new) {
        for (Listener& listener : listeners_) listener.heard_in_vain = 0;
        return;
    }
    if (++listeners_[user].heard_in_vain < patience_ || listeners_[user].decoder->missing() == 0) return;
    const auto has_given_up = [this](std::uint32_t other) {
        return listeners_[other].decoder->missing() == 0 || listeners_[other].heard_in_vain >= patience_;
    };
    if (std::ranges::all_of(reachable_, has_given_up))
        fail_to_decode(
            user, fmt::format("the last {} transmissions that it received gave no user new information", patience_));
}

void CheckedScheme::fail_to_decode(std::uint32_t user, const std::string& circumstance) const {
    const EliminationDecoder& decoder = *listeners_[user].decoder;
    key_.fail(fmt::format(
        "user {} cannot decode {} of file {}, the first of which is symbol {}: {}. Send the missing symbols", user,
        counted(decoder.missing(), "symbol"), demands_[user], decoder.first_missing(), circumstance));
}

}  // namespace hearsay
