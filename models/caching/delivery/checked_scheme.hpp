#pragma once

#include "models/caching/delivery/elimination_decoder.hpp"
#include "sim/config/settings.hpp"

namespace hearsay {

/// An interactive scheme that may send any XORs of symbols. Nothing is taken on trust: each user solves the equations
/// that it has heard, and a scheme that cannot decode is refused with the cause.
class CheckedScheme : public InteractiveScheme {
public:
    /// Errors are reported at `key`. The users outside `reachable` never hear anything.
    CheckedScheme(Settings key, const Library& library, const Demands& demands, UserSet reachable);

    std::optional<UserSet> send(std::span<std::uint8_t> value) final;
    void on_end() final;
    std::unique_ptr<SymbolDecoder> make_decoder(std::uint32_t user, const Cache& cache) final;
    void visit(StateVisit& state) override;

protected:
    /// The distinct symbols of the next transmission; nothing if there is none.
    virtual std::optional<std::vector<Symbol>> choose() = 0;
    [[nodiscard]] std::span<const Symbol> terms_of(std::uint64_t transmission) const;

private:
    class Decoder;

    /// What the check knows of a user. The scheme's choices never depend on it.
    struct Listener {
        std::uint64_t heard = 0;
        std::uint64_t heard_in_vain = 0;  ///< since any user last learned something
        const EliminationDecoder* decoder = nullptr;

        void visit(StateVisit& state) { state.keep("heard", heard, "heard_in_vain", heard_in_vain); }
    };

    void note_heard(std::uint32_t user, bool is_new);
    [[noreturn]] void fail_to_decode(std::uint32_t user, const std::string& circumstance) const;

    Settings key_;
    const Library& library_;
    const Demands& demands_;
    Users reachable_;
    std::uint64_t patience_ = 0;  ///< how many transmissions every user may hear in vain
    std::vector<Symbol> terms_;
    std::vector<std::uint64_t> starts_{0};  ///< of each transmission's terms, and then their end
    std::vector<Listener> listeners_;
};

}  // namespace hearsay
