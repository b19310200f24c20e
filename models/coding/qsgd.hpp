#pragma once

#include "models/coding/compressor.hpp"

namespace hearsay {

/// Stochastic quantization to s levels of the norm (Alistarh et al., 2017), for any real s > 0.
///
/// Each block is encoded as its norm and then, at fixed width, a sign and a level for each coordinate; or, with
/// Elias's gamma code, the count of non-zero levels plus one and the gap, sign and level of each.
template <class Real>
class Qsgd final : public Compressor<Real> {
public:
    /// `settings` gives `encoding` and `block`, and may give `levels` and `contractive`.
    Qsgd(const Settings& settings, const ModelShape& shape);

    /// A copy with s = 2^bits, up to 2^30.
    [[nodiscard]] Qsgd with_bits(double bits) const;

    Compressed compress(const Vector<Real>& x, Random& random, Payload& payload,
                        CodecScratch<Real>& scratch) const override;
    void encode(const Vector<Real>& x, Random& random, BitStream& stream) const override;
    Vector<Real> decode(BitStream& stream, std::size_t dimension) const override;
    [[nodiscard]] bool is_unbiased() const override { return !shrinks_; }
    [[nodiscard]] bool is_contractive() const override {
        return shrinks_ || relative_variance(std::min(block_, dimension_)) < 1;
    }

    [[nodiscard]] CompressorPtr<Real> scaled_to_contract() const override {
        const auto scaled = std::make_shared<Qsgd>(*this);
        scaled->shrinks_ = true;
        return scaled;
    }

private:
    struct Block;

    void set_levels(double levels);
    /// The bound ω = min(d/s², √d/s) on E‖Q(x) − x‖²/‖x‖², for a block of d values.
    [[nodiscard]] double relative_variance(std::size_t size) const;
    /// 1/(1 + ω) in the contractive form (Koloskova, Stich and Jaggi, 2019), and otherwise 1.
    [[nodiscard]] Real gain(std::size_t size) const;
    /// Rounds each block in turn and calls visit(block). The scratch arrays hold all blocks' results.
    template <class Visit>
    void quantize(const Vector<Real>& x, Random& random, CodecScratch<Real>& scratch, Visit visit) const;

    bool elias_;
    bool shrinks_;
    std::size_t block_;
    std::size_t dimension_;
    Real levels_ = 1;
    Real top_ = 1;
    unsigned level_bits_ = 1;
    double nominal_bits_ = 1;  ///< per coordinate
};

Parameters qsgd_parameters();

}  // namespace hearsay
